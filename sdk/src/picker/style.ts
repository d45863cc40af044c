/** The CSS of the overlay. Lengths are in pixels, because the site controls the size of a rem. */
export const style = `
:host { all: initial !important; }
* { box-sizing: border-box; margin: 0; }
[hidden], .error-message:empty { display: none; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }

.top {
  --text: #171a2b; --text-muted: #5d6379; --border: #dfe2ec; --surface: #f5f6fa; --accent: #4f46e5; --match: #0b7a6b;
  --mono: 12px/1.5 ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
  inset: 0; width: auto; height: auto; padding: 0; border: 0; overflow: hidden; background: none; pointer-events: none;
  color: var(--text); color-scheme: light; direction: ltr; font: 13px/1.4 system-ui, sans-serif;
}

.highlight { --highlight: var(--match); position: fixed; border-radius: 4px; outline: 2px solid var(--highlight); outline-offset: 3px;
  background: color-mix(in srgb, var(--highlight) 6%, transparent); }
.highlight.picked { --highlight: var(--accent); outline-width: 3px; }
.highlight.hover { --highlight: var(--text-muted); outline-style: dashed; }
.highlight span { position: absolute; right: -3px; bottom: calc(100% + 7px); padding: 1px 7px; border-radius: 9px;
  background: var(--highlight); color: #fff; font-size: 11px; font-weight: 600; white-space: nowrap; }
.highlight.hover span { right: auto; left: -3px; }
.highlight .inside { top: 8px; bottom: auto; margin: 0 11px; }

.panel { position: fixed; top: 16px; right: 16px; display: flex; flex-direction: column; overflow: hidden;
  width: min(400px, 100vw - 32px); max-height: calc(100vh - 32px); border-radius: 14px; background: #fff;
  box-shadow: 0 0 0 1px #171a2b1a, 0 18px 48px #171a2b38; pointer-events: auto; }
.panel.left { right: auto; left: 16px; }
header { display: flex; align-items: center; gap: 6px; padding: 10px 12px 10px 16px; border-bottom: 1px solid var(--border); }
h1 { flex: 1; display: flex; align-items: center; gap: 8px; font-size: 15px; }
h1::before { content: ""; width: 16px; height: 16px; box-sizing: border-box; border: 5px solid var(--accent); border-radius: 50%; }
h2 { font-size: 14px; }
.body { display: grid; gap: 12px; padding: 14px 16px; overflow: auto; overscroll-behavior: contain; }
footer { display: grid; gap: 8px; padding: 12px 16px; border-top: 1px solid var(--border); }

button { border: 0; border-radius: 7px; background: none; color: inherit; font: inherit; cursor: pointer; }
button:disabled, [aria-disabled=true] { opacity: .35; cursor: default; }
.icon-button { width: 28px; height: 28px; padding: 0; color: var(--text-muted); font-size: 15px; }
.icon-button:hover { background: var(--surface); color: var(--text); }
.primary { height: 36px; background: var(--accent); color: #fff; font-weight: 600; }
.modes { display: flex; padding: 2px; border-radius: 9px; background: #eceef5; }
.modes button { padding: 3px 12px; color: var(--text-muted); font-weight: 600; }
.modes [aria-pressed=true] { background: #fff; color: var(--text); box-shadow: 0 1px 2px #171a2b33; }

.instructions { display: grid; gap: 8px; }
.instructions p { color: var(--text-muted); }
kbd { margin-right: 2px; padding: 0 5px; border: 1px solid var(--border); border-radius: 4px; background: var(--surface); font: inherit; }
.error-message { padding: 8px 16px; background: #fff4e0; color: #7a4300; overflow-wrap: anywhere; }
footer .error-message { padding: 8px 10px; border-radius: 7px; }
.stats { display: grid; grid-template-columns: repeat(3, 1fr); gap: 8px; }
.stats p { padding: 7px 10px; border-radius: 9px; background: var(--surface); color: var(--text-muted); font-size: 12px; white-space: nowrap; }
.stats b { display: block; color: var(--text); font-size: 20px; font-variant-numeric: tabular-nums; }

.form { display: grid; gap: 4px; }
.heading { display: flex; justify-content: space-between; font-size: 12px; font-weight: 600; }
div.heading { margin-top: 8px; }
.heading span { color: var(--text-muted); font-size: 11px; font-weight: 400; white-space: pre; }
.row { display: grid; grid-template-columns: 54px minmax(0, 1fr) 28px 28px; align-items: center; gap: 4px; }
.row label { color: var(--text-muted); }
.row .icon-button { border: 1px solid var(--border); color: var(--text); }
input { width: 100%; height: 32px; padding: 0 9px; border: 1px solid var(--border); border-radius: 7px; background: #fff;
  color: inherit; font: inherit; text-overflow: ellipsis; }
.row input { height: 28px; font: var(--mono); }
.row input:placeholder-shown { border-style: dashed; background: var(--surface); }
textarea { width: 100%; padding: 10px 12px; border: 0; border-radius: 9px; background: var(--text); color: #dfe2ff;
  font: var(--mono); font-size: 11px; resize: none; }
`;
