FROM debian:bookworm-slim AS base
COPY deploy/packages/install.sh /packages/

FROM base AS programs
COPY deploy/packages/build.txt /packages/
RUN /packages/install.sh build
WORKDIR /src
COPY CMakeLists.txt CMakePresets.json ./
COPY core core
COPY proto proto
COPY server server
COPY client/cpp client/cpp
COPY client/scan client/scan
COPY client/python/src/splatcollide/_version.py client/python/src/splatcollide/
RUN cmake --preset release -DSPLATCOLLIDE_BUILD_TESTS=OFF \
 && ninja -C build/release -j "$(nproc)" splatcollide-server splatcollide-scan \
 && install -s -D -t /out build/release/bin/splatcollide-server build/release/bin/splatcollide-scan

FROM base AS viewer
COPY deploy/packages/web.txt /packages/
RUN /packages/install.sh web
WORKDIR /src/client/typescript
COPY client/typescript/package.json client/typescript/package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY proto /src/proto
COPY client/typescript ./
RUN npm run build

FROM base
COPY deploy/packages/runtime.txt /packages/
RUN /packages/install.sh runtime \
 && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin splatcollide \
 && install -d -o splatcollide -g splatcollide /var/lib/splatcollide
COPY --from=programs /out/ /usr/local/bin/
COPY --from=viewer /src/client/typescript/dist/viewer/ /usr/local/share/splatcollide/viewer/
# Numeric, so that Kubernetes can tell that it is not root.
USER 10001:10001
# In the environment and not in CMD, so that the health check sees them and added flags keep them.
ENV SPLATCOLLIDE_GRPC=0.0.0.0:50051 SPLATCOLLIDE_HTTP=0.0.0.0:8080
EXPOSE 50051 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["splatcollide-server", "--check_health"]
ENTRYPOINT ["splatcollide-server"]
