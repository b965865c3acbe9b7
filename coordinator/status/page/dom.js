// Builds and updates elements. Strings only ever become text nodes or attribute values, so none is read as markup.

const SVG_TAGS = new Set(["svg", "path", "rect", "title"]);

function setAttribute(element, name, value) {
  // The content security policy allows styles only through this property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

/** el("a.quiet", {href}, "text"): the attributes are optional, and children may be nested arrays, false or null. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) if (isShown(value)) setAttribute(element, name, value);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (isShown(child)) element.append(child);
  return element;
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType === Node.TEXT_NODE) return old.replaceData(0, old.length, fresh.data);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  show(old, ...fresh.childNodes);
}

/** Changes only what differs, so that focus, selected text and scroll positions outlast a refresh. */
export function show(parent, ...children) {
  const olds = [...parent.childNodes];
  const freshes = children.filter(isShown);
  freshes.forEach((fresh, i) => (i < olds.length ? patch(olds[i], fresh) : parent.append(fresh)));
  for (const old of olds.slice(freshes.length)) old.remove();
}
