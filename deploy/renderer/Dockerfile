FROM debian:bookworm-slim
COPY deploy/packages/install.sh deploy/packages/python.txt /packages/
RUN /packages/install.sh python
COPY client/python/src/splatcollide /app/splatcollide
COPY deploy/renderer/renderer.py /app/
USER 10001:10001
ENTRYPOINT ["python3", "-u", "/app/renderer.py"]
