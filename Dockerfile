# docker build --target cpu --tag mien:cpu .
# docker build --target gpu --tag mien:gpu .

FROM python:3.11-slim-bookworm AS build
COPY . /src
RUN python -m venv /opt/mien && /opt/mien/bin/pip install --no-cache-dir --constraint /src/constraints.txt /src

# The two builds of ONNX Runtime overwrite each other. CUDA and cuDNN come as wheels, and the driver from the host.
FROM build AS build-gpu
RUN /opt/mien/bin/pip uninstall --yes onnxruntime && /opt/mien/bin/pip install --no-cache-dir --constraint /src/constraints.txt 'onnxruntime-gpu[cuda,cudnn]'

FROM python:3.11-slim-bookworm AS base
RUN useradd --uid 10001 --no-create-home mien && install --directory --owner mien --mode 700 /data
ENV PATH=/opt/mien/bin:$PATH MIEN_HOST=0.0.0.0 MIEN_DATA_DIR=/data MIEN_LOG_FORMAT=json
USER 10001
EXPOSE 8000
ENTRYPOINT ["mien"]
CMD ["serve"]

FROM base AS gpu
COPY --from=build-gpu /opt/mien /opt/mien
ENV MIEN_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM base AS cpu
COPY --from=build /opt/mien /opt/mien
