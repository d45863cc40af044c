import { Search } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { useInsights, useSegments, useTags } from "../api/lists";
import { buildInsightLink } from "../insights/spec";
import { Autocomplete } from "../ui/autocomplete";
import { createBinding } from "../ui/binding";
import { Dialog } from "../ui/dialog";
import { buildLink } from "./router";
import { views } from "./views";

/** The "Go to" button, and the dialog that it or Ctrl+K opens. */
export function CommandPalette() {
  const [open, setOpen] = useState(false);
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      setOpen(true);
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
  return (
    <>
      <button type="button" class="go-to" onClick={() => setOpen(true)}>
        <Search size={15} /> Go to <kbd>Ctrl K</kbd>
      </button>
      {open && <PaletteDialog onClose={() => setOpen(false)} />}
    </>
  );
}

/** Searches the views, insights, segments and tags by title, and navigates to the selected one. */
function PaletteDialog({ onClose }: { onClose: () => void }) {
  const [searchText, setSearchText] = useState("");
  const linksByTitle = new Map([
    ...views.map(({ title, path }) => [title, buildLink(path)] as const),
    ...(useInsights().data ?? []).map((insight) => [`Insight: ${insight.name}`, buildInsightLink(insight)] as const),
    ...(useSegments().data ?? []).map(({ name }) => [`Segment: ${name}`, buildLink("segments", name)] as const),
    ...(useTags().data ?? []).map(({ name }) => [`Tag: ${name}`, buildLink("tags", name)] as const),
  ]);
  const navigateTo = (title: string) => {
    onClose();
    location.hash = linksByTitle.get(title) ?? location.hash;
  };
  return (
    <Dialog title="Go to" kind="palette" onClose={onClose}>
      <Autocomplete
        label="A view, insight, segment or tag"
        binding={createBinding(searchText, setSearchText)}
        options={[...linksByTitle.keys()]}
        onSelect={navigateTo}
      />
    </Dialog>
  );
}
