function listenToKeys(list) {
  const decideAndMove = (action) => {
    list.current?.[action]();
    return list.move(1);
  };
  const onPage = {
    j: () => list.move(1),
    k: () => list.move(-1),
    arrowright: () => list.move(1),
    arrowleft: () => list.move(-1),
    n: () => list.turnPage(1),
    p: () => list.turnPage(-1),
    y: () => decideAndMove("keep"),
    x: () => decideAndMove("drop"),
    a: () => list.current?.acceptWordFixes(),
    e: () => list.current?.edit(),
    c: () => list.current?.clear(),
    u: () => list.undo(),
    r: () => list.redo(),
    z: () => list.toggleEnlarged(),
    escape: () => list.shrink(),
    "/": () => byId("search").focus(),
    ...Object.fromEntries([..."123456789"].map((key, number) => [key, () => list.current?.toggleSuggestion(number)])),
  };
  const inSearch = {
    enter: () => list.shown.then(() => list.move(1)),
    escape: () => byId("search").blur(),
  };
  const withControl = ({ shiftKey }) => ({ z: () => (shiftKey ? list.redo() : list.undo()) });

  document.addEventListener("keydown", (event) => {
    const { target, ctrlKey, metaKey, altKey, isComposing } = event;
    const isTyping = target.matches("textarea, input");
    if (altKey || isComposing || (isTyping && target !== byId("search"))) return;
    if (target.matches("select") && event.key.length > 1) return; // the arrows and Escape are the menu's own
    const keys = isTyping ? inSearch : ctrlKey || metaKey ? withControl(event) : onPage;
    const act = keys[event.key.toLowerCase()];
    if (act) {
      event.preventDefault();
      act();
    }
  });
}
