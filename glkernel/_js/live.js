// glkernel.live in the browser: views on a page of their own, and as widgets.

import { showView } from "./live/figure.js";
import { widget } from "./live/widget.js";

function page(main, views) {
  for (const view of views) showView(main, view);
  // A notebook's plain frame grows to fit and takes the notebook's colours, unless it is in a sandbox.
  const frame = document.documentElement.classList.contains("gk-frame") && window.frameElement;
  if (!frame) return;
  const { color, colorScheme } = parent.getComputedStyle(frame);
  Object.assign(document.documentElement.style, { color, colorScheme, background: "none" });
  new ResizeObserver(() => (frame.style.height = `${main.offsetHeight + 1}px`)).observe(main);
}

export const live = { page, widget };
