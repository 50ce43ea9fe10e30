export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// on listens on the document, so it also serves elements that arrive later.
export function on(type, selector, listener) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) listener(target, event);
  });
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// latest runs work once calls have paused, and aborts the run before.
export function latest(delay, work) {
  let timer, running;
  return () => {
    clearTimeout(timer);
    running?.abort();
    running = new AbortController();
    timer = setTimeout(work, delay, running.signal);
  };
}
