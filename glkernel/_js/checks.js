// Finds the texels that a draw left unwritten, which is how a shader reports a failed thread.
//
// WebGL 1 cannot count fragments. So the target is first filled with a sentinel, an unlikely colour, and
// then searched for it. A result can have that colour by chance, so what is found is drawn again over a
// second sentinel.

import { wholeRect } from "./context.js";

const SENTINELS = [
  [167, 27, 227, 89],
  [61, 211, 13, 181],
];
const STATUS_SIZE = 32;
const BLOCK = 64;

// Each fragment searches one block, and writes only if it finds the sentinel, so searches add up.
const SEARCH = `uniform sampler2D a; uniform vec4 gk_floats[3]; void main() {
  vec4 sentinel = gk_floats[0], area = gk_floats[1], size = gk_floats[2];
  vec2 cell = gl_FragCoord.xy;
  vec2 start = area.xy + floor(cell) * size.zw + 0.5;
  vec2 stop = min(start + size.zw - 0.5, area.xy + area.zw);
  float found = 0.0;
  for (float y = 0.0; y < ${BLOCK}.0; y++) {
    if (start.y + y > stop.y) break;
    for (float x = 0.0; x < ${BLOCK}.0; x++) {
      if (start.x + x > stop.x) break;
      vec4 texel = texture2D(a, (start + vec2(x, y)) * size.xy);
      found += float(all(lessThan(abs(texel - sentinel), vec4(0.001))));
    }
  }
  if (found == 0.0) discard;
  gl_FragColor = vec4(1.0);
}`;

// Floats are exact in any precision and lie between 0 and 1, since clearing may round and clamp.
const sentinelColour = (texture, which) => SENTINELS[which].map((byte) => byte / (texture.float ? 256 : 255));

// The rects that a checked draw must cover: whole rows, then the start of one more.
function requiredRects({ targets: [target], rect, texels }) {
  const [x, y, width, height] = rect ?? wholeRect(target);
  const rows = Math.floor(texels / target.width);
  const lastWidth = rows >= y && rows < y + height ? Math.min(width, (texels % target.width) - x) : 0;
  return [
    [x, y, width, Math.min(height, rows - y)],
    [x, rows, lastWidth, 1],
  ].filter((part) => part[2] > 0 && part[3] > 0);
}

export function drawChecked(context, draw, which = 0) {
  const [target] = draw.targets;
  for (const rect of requiredRects(draw)) context.clear(target, rect, sentinelColour(target, which));
  context.draw(draw);
}

// The positions of the sentinel among the first `texels` texels of `data`, read from `texture`.
export function findSentinels(texture, data, texels, which = 0) {
  const [r, g, b, a] = texture.float ? sentinelColour(texture, which) : SENTINELS[which];
  const found = [];
  for (let i = 0; i < 4 * texels; i += 4) {
    if (data[i] === r && data[i + 1] === g && data[i + 2] === b && data[i + 3] === a) found.push(i / 4);
  }
  return found;
}

// Whether any of these draws may have failed. It reads back one small texture for all of them.
export function* anyMayHaveFailed(context, draws) {
  const shader = yield* context.linkedHelper(SEARCH);
  // Searches may overlap in time, so each has a texture of its own.
  const status = (context.statuses ??= []).pop() ?? context.texture(STATUS_SIZE, STATUS_SIZE, false);
  const reach = STATUS_SIZE * BLOCK;
  context.clear(status, wholeRect(status), [0, 0, 0, 0]);
  for (const draw of draws) {
    const [target] = draw.targets;
    for (const [left, top, width, height] of requiredRects(draw)) {
      for (let y = 0; y < height; y += reach) {
        for (let x = 0; x < width; x += reach) {
          const size = [Math.min(reach, width - x), Math.min(reach, height - y)];
          const block = size.map((extent) => Math.ceil(extent / STATUS_SIZE));
          const scale = [1 / target.width, 1 / target.height];
          context.draw({
            shader,
            samplers: [["a", target]],
            targets: [status],
            floats: [...sentinelColour(target, 0), left + x, top + y, ...size, ...scale, ...block],
          });
        }
      }
    }
  }
  const found = (yield* context.receive(status, wholeRect(status))).includes(255);
  context.statuses.push(status);
  return found;
}

// The rect of the first texel that the draw did not write, or null.
export function* firstFailure(context, draw) {
  if (!(yield* anyMayHaveFailed(context, [draw]))) return null;
  const [target] = draw.targets;
  function* search(rect, which) {
    return findSentinels(target, yield* context.receive(target, rect), rect[2] * rect[3], which);
  }
  const redraw = (rect) => {
    drawChecked(context, { ...draw, rect }, 1);
    return search(rect, 1);
  };
  for (const [x, top, width, height] of requiredRects(draw)) {
    const texel = (y, index) => [x + (index % width), y + Math.floor(index / width), 1, 1];
    for (let y = top; y < top + height; y += BLOCK) {
      const band = [x, y, width, Math.min(BLOCK, top + height - y)];
      const suspects = yield* search(band, 0);
      if (!suspects.length) continue;
      // Nearly always the first suspect did fail, and one texel is much cheaper to draw again.
      if ((yield* redraw(texel(y, suspects[0]))).length) return texel(y, suspects[0]);
      const again = new Set(yield* redraw(band));
      const failed = suspects.find((index) => again.has(index));
      if (failed !== undefined) return texel(y, failed);
    }
  }
  return null;
}
