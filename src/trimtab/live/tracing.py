"""Spans for cycles, plans and evictions, through the OpenTelemetry SDK if it is installed and asked for."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trimtab.errors import InputError
from trimtab.live.logs import Log
from trimtab.version import VERSION

Span = Callable[[str, dict[str, str]], AbstractContextManager[object]]
"""Takes a name and attributes."""

_log = Log(__name__)


@dataclass(frozen=True, slots=True)
class Tracing:
    endpoint: str
    ca_file: Path | None = None
    service_name: str = "descheduler"
    namespace: str = ""
    sample_rate: float = 1
    optional: bool = False
    """Carry on without spans if tracing cannot be set up."""


def no_span(name: str, attributes: dict[str, str]) -> AbstractContextManager[object]:
    return nullcontext()


@contextmanager
def spans(tracing: Tracing | None) -> Iterator[Span]:
    try:
        provider = tracing and _provider(tracing)
    except InputError as error:
        if not (tracing and tracing.optional):
            raise
        _log.warning("Running without tracing", error=error)
        provider = None
    if not provider:
        yield no_span
        return
    tracer = provider.get_tracer("trimtab", VERSION)
    try:
        yield lambda name, attributes: tracer.start_as_current_span(name, attributes=attributes)
    finally:
        provider.shutdown()


def _provider(tracing: Tracing) -> Any:
    try:
        from grpc import ssl_channel_credentials  # type: ignore[import-untyped]
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio

        credentials = tracing.ca_file and ssl_channel_credentials(tracing.ca_file.read_bytes())
    except ImportError as error:
        raise InputError("--otel-collector-endpoint needs the extra: pip install 'trimtab[otel]'") from error
    except OSError as error:
        raise InputError(f"--otel-transport-ca-cert: cannot read {tracing.ca_file}: {error.strerror}") from error
    names = {"service.name": tracing.service_name, "service.namespace": tracing.namespace}
    resource = Resource.create({key: value for key, value in names.items() if value})
    provider = TracerProvider(ParentBasedTraceIdRatio(tracing.sample_rate), resource)
    exporter = OTLPSpanExporter(tracing.endpoint, insecure=not credentials, credentials=credentials, timeout=5)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider
