from concurrent.futures import ThreadPoolExecutor

import pytest

from trimtab.errors import InputError
from trimtab.live.tracing import Tracing, no_span, spans

grpc = pytest.importorskip("grpc")


def test_spans_reach_a_collector():
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

    received = []

    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            received.extend(
                span for each in request.resource_spans for scope in each.scope_spans for span in scope.spans
            )
            return trace_service_pb2.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Collector(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with spans(Tracing(f"127.0.0.1:{port}")) as span, span("Cycle", {}), span("EvictPod", {"podName": "a/b"}):
        pass
    server.stop(None)
    eviction, cycle = received
    assert (eviction.name, eviction.parent_span_id) == ("EvictPod", cycle.span_id)


def test_a_missing_ca_is_an_error_unless_tracing_is_optional(tmp_path):
    with pytest.raises(InputError, match="--otel-transport-ca-cert"), spans(Tracing("127.0.0.1:1", tmp_path / "ca")):
        pass
    with spans(Tracing("127.0.0.1:1", tmp_path / "ca", optional=True)) as span:
        assert span is no_span
