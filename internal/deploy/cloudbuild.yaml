# Builds the Dockerfile. A build under an account of our own must say where its log goes.
steps:
  - name: gcr.io/cloud-builders/docker
    args: [build, --tag, $_IMAGE, .]
images: [$_IMAGE]
options:
  logging: CLOUD_LOGGING_ONLY
