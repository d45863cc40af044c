import { stringify } from "yaml";

/**
 * Returns the YAML of a Footfall object. It is written as YAML 1.1, which Kubernetes reads, so that strings such as
 * no and 2026-01-01 are quoted and are not read as a boolean and a time.
 */
export const formatManifest = (kind: string, name: string, spec: unknown) =>
  stringify(
    { apiVersion: "footfall.dev/v1alpha1", kind, metadata: { name }, spec },
    { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false },
  );

/** Returns whether `name` is a DNS label, as the name of a Footfall object must be. */
export const isValidObjectName = (name: string) => name.length <= 63 && /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(name);
