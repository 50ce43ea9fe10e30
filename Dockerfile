FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# DuckDB needs cgo.
RUN CGO_ENABLED=1 go build -trimpath -ldflags=-s -o /out/qsched ./cmd/qsched

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl libstdc++6 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 qsched \
    && useradd --uid 10001 --gid qsched --home-dir /var/lib/qsched --shell /usr/sbin/nologin qsched \
    && install -d -m 700 -o qsched -g qsched /var/lib/qsched
COPY --from=build /out/qsched /usr/local/bin/qsched

USER 10001:10001
WORKDIR /var/lib/qsched
VOLUME /var/lib/qsched
ENV QSCHED_LISTEN=0.0.0.0:8080 \
    QSCHED_DATA_DIR=/var/lib/qsched
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["qsched"]
CMD ["serve"]
