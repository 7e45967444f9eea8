// Making elements. Strings among the children become text nodes, so nothing from the input is ever parsed.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

function pill(tone, text = tone) {
  return element("span", `pill ${tone}`, text);
}

function figure(number) {
  return number.toLocaleString("en");
}

function counted(number, noun) {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** Fill a parent with an element for each item, `atOnce` at a time, behind a button that asks for more. */
function appendSome(parent, items, atOnce, make) {
  const made = items.slice(0, atOnce).map(make);
  parent.append(...made);
  if (items.length > atOnce) {
    const showMore = () => {
      more.remove();
      appendSome(parent, items.slice(atOnce), atOnce, make).focus();
    };
    const more = button("more", showMore, `${figure(items.length - atOnce)} more…`);
    parent.append(more);
  }
  return made[0];
}
