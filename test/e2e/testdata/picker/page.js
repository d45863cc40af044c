const saveButton = Object.assign(document.createElement("button"), { id: "save", textContent: "Save" });
document.querySelector("x-card").attachShadow({ mode: "open" }).append(saveButton);

// The picker must keep these events from reaching the page.
window.receivedEvents = [];
for (const type of ["pointerdown", "mousedown", "click", "keydown"]) {
  document.addEventListener(type, () => window.receivedEvents.push(type));
}
