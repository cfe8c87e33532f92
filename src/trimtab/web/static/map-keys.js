// Arrow keys on the map go to the nearest node in that direction, however the zones have wrapped.

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SIDEWAYS_COST = 4;

export function moveFocus(tiles, from, key) {
  if (!Object.hasOwn(DIRECTIONS, key)) return false;
  const [dx, dy] = DIRECTIONS[key];
  const origin = from.getBoundingClientRect();
  let [nearest, least] = [null, Infinity];
  for (const tile of tiles) {
    const { left, top } = tile.getBoundingClientRect();
    const [x, y] = [left - origin.left, top - origin.top];
    const ahead = x * dx + y * dy;
    const cost = ahead + SIDEWAYS_COST * Math.abs(x * dy + y * dx);
    if (ahead > 1 && cost < least) [nearest, least] = [tile, cost];
  }
  nearest?.focus();
  return true;
}
