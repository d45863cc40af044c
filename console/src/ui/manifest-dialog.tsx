import { Check, Copy } from "lucide-preact";
import { useState } from "preact/hooks";
import { bindParam } from "../app/router";
import { Input } from "./controls";
import { Dialog } from "./dialog";
import { formatManifest, isValidObjectName } from "./manifest";

/** Describes the Kubernetes object that is exported as YAML. */
interface ManifestProps {
  kind: string;
  spec: unknown;
  /** The object's name, until the user types another. */
  name: string;
  /** Whether the API has accepted this exact spec. */
  isValid: boolean;
}

/**
 * The button that exports a builder's spec as a manifest. The console saves nothing, so Git stays the source of truth.
 */
export function CopyAsYAML(props: ManifestProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="button primary" disabled={!props.isValid} onClick={() => setOpen(true)}>
        <Copy size={15} /> Copy as YAML
      </button>
      {open && (
        <Dialog title={`Keep this ${props.kind} in Git`} onClose={() => setOpen(false)}>
          <ManifestPreview {...props} />
        </Dialog>
      )}
    </>
  );
}

/** The dialog's content: a name input, the YAML, and a button that copies it. */
function ManifestPreview({ kind, spec, name: defaultName }: ManifestProps) {
  const name = bindParam("name");
  const yaml = formatManifest(kind, name.value || defaultName, spec);
  // The YAML that was last copied, or false if copying failed.
  const [copiedYAML, setCopiedYAML] = useState<string | false>();
  const hasValidName = isValidObjectName(name.value || defaultName);
  const copyToClipboard = async () => {
    try {
      await navigator.clipboard.writeText(yaml);
      setCopiedYAML(yaml);
    } catch {
      setCopiedYAML(false);
    }
  };
  return (
    <div class="stack">
      <Input label="Name" binding={name} placeholder={defaultName} />
      <pre class="manifest">{yaml}</pre>
      <div class="heading">
        <p class="muted" role="status">
          {!hasValidName
            ? "A name has up to 63 small letters, digits and hyphens."
            : copiedYAML === false
              ? "This browser would not copy it. Select the text, and copy that."
              : "Commit it, or pass it to kubectl apply."}
        </p>
        <button type="button" class="button primary" disabled={!hasValidName} onClick={copyToClipboard}>
          {copiedYAML === yaml ? <Check size={15} /> : <Copy size={15} />} {copiedYAML === yaml ? "Copied" : "Copy"}
        </button>
      </div>
    </div>
  );
}
