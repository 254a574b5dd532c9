# make up GPU=1
services:
  worker:
    build:
      target: gpu
    environment:
      MIEN_DEVICE: cuda
      MIEN_THREADS: "4"
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
