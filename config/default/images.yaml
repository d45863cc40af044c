# Applies an overlay's `images` to the FOOTFALL_IMAGE variable too, so that the workers run the operator's image.
images:
  - {kind: Deployment, path: "spec/template/spec/containers[]/env[]/value"}
