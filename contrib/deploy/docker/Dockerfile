# One image for an application and its workers. Build it in the application's folder, which holds
# pyproject.toml, queuety.toml, and Queuety's wheel in wheels/:
#
#   pip wheel --no-deps --wheel-dir wheels PATH_OR_GIT_URL_OF_QUEUETY
#   docker build --file PATH_OF_THIS_FILE --tag app:1 .
FROM python:3.13-slim
ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1
WORKDIR /srv/app

# Queuety is not on PyPI. It is installed first, by its file, so pip never looks for it there.
COPY wheels wheels
RUN pip install "$(ls wheels/queuety-*.whl)[encryption,postgres,web]"
COPY . .
RUN pip install . && python -m compileall -q .

USER 10001:10001
# With no shell in between, SIGTERM reaches the worker.
CMD ["queuety", "work", "--json"]
