// The tiles' scores. Tiles need not lie on a grid, and where they overlap the higher score shows.

const SHADES = 256, RASTER = 2048, MAX_DRAWN = 6000;

/** Interpolate the colour stops, each [red, green, blue, opacity], into SHADES bytes of each. */
export function palette(stops) {
  return Uint8ClampedArray.from({ length: 4 * SHADES }, (_, index) => {
    const place = (Math.floor(index / 4) / (SHADES - 1)) * (stops.length - 1), below = Math.min(Math.floor(place), stops.length - 2);
    return stops[below][index % 4] + (stops[below + 1][index % 4] - stops[below][index % 4]) * (place - below);
  });
}

export class Heat {
  /** `rows` holds x, y and then each output's score, tile after tile. */
  constructor(rows, { frame, span, top }, output, colours) {
    const width = 2 + top.length, count = rows.length / width, column = (place) => new Float32Array(count).map((_, tile) => rows[tile * width + place]);
    Object.assign(this, { frame, span, x: column(0), y: column(1), scores: column(2 + output) });
    this.shades = Uint8Array.from(this.scores, (score) => Math.round(score * (SHADES - 1)));
    this.rising = new Uint32Array(count).map((_, tile) => tile).sort((a, b) => this.shades[a] - this.shades[b]);
    this.styles = Array.from({ length: SHADES }, (_, shade) => `rgb(${colours.subarray(4 * shade, 4 * shade + 3).join(" ")} / ${colours[4 * shade + 3] / 255})`);
    const words = new Uint32Array(colours.buffer);
    this.raster = this.paint((tile) => words[this.shades[tile]]);
  }

  /** Make a picture of the whole frame, in which no tile is smaller than a pixel. */
  paint(colourOf) {
    const [left, top, ...size] = this.frame, cell = Math.max(1, Math.floor((RASTER * this.span) / Math.max(...size)));
    const scale = Math.min(cell / this.span, (2 * RASTER) / Math.max(...size)), side = Math.ceil(this.span * scale - 1e-6);
    const [width, height] = size.map((length) => Math.max(1, Math.round(length * scale)));
    const picture = new ImageData(width, height), pixels = new Uint32Array(picture.data.buffer);
    for (const tile of this.rising) {
      const x = Math.round((this.x[tile] - left) * scale), y = Math.round((this.y[tile] - top) * scale), colour = colourOf(tile);
      for (let row = Math.max(0, y); row < Math.min(height, y + side); row++) {
        pixels.fill(colour, row * width + Math.max(0, x), row * width + Math.max(0, Math.min(width, x + side)));
      }
    }
    const canvas = new OffscreenCanvas(width, height);
    canvas.getContext("2d").putImageData(picture, 0, 0);
    return canvas;
  }

  /** The tiles in grey, to stand in for a slide of which there are only features. */
  silhouette() {
    const [grey] = new Uint32Array(Uint8Array.of(196, 200, 206, 255).buffer);
    return this.paint(() => grey);
  }

  within([left, top, right, bottom]) {
    const { x, y, span } = this;
    return this.rising.filter((tile) => x[tile] + span > left && x[tile] <= right && y[tile] + span > top && y[tile] <= bottom);
  }

  scoreAt(x, y) { return this.scores[this.within([x, y, x, y]).at(-1)]; }

  draw(context, camera) {
    const project = camera.projection(), tiles = this.within(camera.bounds);
    if (tiles.length > MAX_DRAWN) {
      context.imageSmoothingEnabled = camera.scale * this.span < 2;
      context.drawImage(this.raster, ...project(...this.frame));
      return;
    }
    for (const tile of tiles) {
      const box = project(this.x[tile], this.y[tile], this.span, this.span);
      context.fillStyle = this.styles[this.shades[tile]];
      context.clearRect(...box);
      context.fillRect(...box);
    }
  }
}
