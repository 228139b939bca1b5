# Untested with Docker. From the top of the repository:
#
#   docker build --file deploy/Dockerfile --tag sayso .
#   docker run --detach --name sayso --stop-timeout 35 --publish 127.0.0.1:7297:7297 --volume sayso:/data sayso
#   docker exec sayso sayso link
#
# The image has neither Node nor Python. Add what your local MCP servers need, in an image that starts from this one.

FROM rust:1-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin sayso

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7297 --home-dir /data --no-create-home sayso \
    && install --directory --owner sayso --mode 700 /data /data/home /data/home/workspace /data/cache
COPY --from=build /src/target/release/sayso /usr/local/bin/sayso
USER sayso
ENV SAYSO_HOME=/data/home SAYSO_CACHE=/data/cache SAYSO_LOG_FORMAT=json
VOLUME /data
EXPOSE 7297
HEALTHCHECK --timeout=15s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:7297/healthz"]
# tini reaps what shell commands leave behind, and passes a signal to Sayso alone.
ENTRYPOINT ["tini", "--", "sayso"]
CMD ["serve", "--listen", "0.0.0.0:7297"]
