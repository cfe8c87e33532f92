ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# For tracing too: --build-arg EXTRAS='[devices,otel]'
ARG EXTRAS="[devices]"
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python -m venv --without-pip /opt/trimtab \
    && pip --python /opt/trimtab install --no-cache-dir -c constraints.txt ".${EXTRAS}"

FROM ${BASE}
COPY --from=build /opt/trimtab /opt/trimtab
ENV PATH=/opt/trimtab/bin:$PATH PYTHONUNBUFFERED=1
USER 65532:65532
ENTRYPOINT ["trimtab"]
CMD ["--help"]
