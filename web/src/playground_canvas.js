// Render the playground's canvases, in the colours of the book's figures.
const BLUE = [0, 114, 178];
const RED = [213, 94, 0];
const PADDING_VALUE = -128; // the int8 value between tiles, rendered transparent
const LOSS_AXIS_LIMITS = [0.003, 30];
const MAX_CURVE_POINTS = 600;
const formatColour = (rgb) => `rgb(${rgb})`;

// Draw a base64-encoded int8 image: positive values blue, negative values red, and zero white.
export function drawHeatmap(canvas, { width, bytes }, intensity = 1) {
  const values = atob(bytes);
  const image = new ImageData(width, values.length / width);
  for (let index = 0; index < values.length; index++) {
    const value = (values.charCodeAt(index) << 24) >> 24;
    const colour = value > 0 ? BLUE : RED;
    const fraction = (intensity * Math.abs(value)) / 127;
    for (let channel = 0; channel < 3; channel++) image.data[4 * index + channel] = 255 + fraction * (colour[channel] - 255);
    image.data[4 * index + 3] = value === PADDING_VALUE ? 0 : 255;
  }
  if (canvas.width !== width || canvas.height !== image.height) Object.assign(canvas, { width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// Clear `canvas`, size it in device pixels, and return a 2D context whose unit is the CSS pixel.
function resetCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

// Draw points [x, y, label], with x and y in [-1, 1]: label 1 as a blue disc, 0 as a red square.
export function drawPoints(canvas, points) {
  const { context, width } = resetCanvas(canvas);
  context.strokeStyle = "white";
  for (const [x, y, label] of points) {
    const [left, top, radius] = [(width * (1 + x)) / 2, (width * (1 - y)) / 2, width / 90];
    context.beginPath();
    if (label) context.arc(left, top, 1.1 * radius, 0, 2 * Math.PI);
    else context.rect(left - radius, top - radius, 2 * radius, 2 * radius);
    context.fillStyle = formatColour(label ? BLUE : RED);
    context.fill();
    context.stroke();
  }
}

// Plot both losses of `records`: rows [step, training loss, training error, validation loss, validation error].
export function drawLossCurves(canvas, records, hasDiverged) {
  const { context, width, height } = resetCanvas(canvas);
  const [left, right, top, bottom] = [52, width - 14, 26, height - 36];
  const maxStep = 100 * 2 ** Math.max(0, Math.ceil(Math.log2((records.at(-1)?.[0] ?? 1) / 100)));
  const [logMin, logMax] = LOSS_AXIS_LIMITS.map(Math.log);
  const scaleX = (step) => left + ((right - left) * step) / maxStep;
  const scaleY = (loss) => bottom - (bottom - top) * Math.min(Math.max((Math.log(loss) - logMin) / (logMax - logMin), 0), 1);
  const drawLine = (points, strokeStyle, lineWidth = 1, dashPattern = []) => {
    Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" });
    context.setLineDash(dashPattern);
    context.beginPath();
    points.forEach((point) => context.lineTo(...point));
    context.stroke();
  };
  const drawText = (text, x, y, textAlign, fillStyle = "#222") => Object.assign(context, { textAlign, fillStyle }).fillText(text, x, y);

  Object.assign(context, { font: "13px sans-serif", textBaseline: "middle" });
  for (const loss of [0.01, 0.1, 1, 10]) {
    drawLine([[left, scaleY(loss)], [right, scaleY(loss)]], "#e4e4e4");
    drawText(loss, left - 6, scaleY(loss), "right");
  }
  drawLine([[left, top], [left, bottom], [right, bottom]], "#222");
  drawText("0", left, bottom + 11, "center");
  drawText(maxStep.toLocaleString("en"), right + 6, bottom + 11, "right");
  drawText("step", (left + right) / 2, bottom + 20, "center");
  drawText("loss", 6, 13, "left");
  const stride = Math.ceil(records.length / MAX_CURVE_POINTS);
  const sampledRecords = records.filter((_, index) => index % stride === 0 || index === records.length - 1);
  for (const [label, column, colour, dashPattern, legendX] of [
    ["training", 1, formatColour(BLUE), [], left],
    ["validation", 3, formatColour(RED), [6, 3], left + 92],
  ]) {
    drawLine(sampledRecords.map((record) => [scaleX(record[0]), scaleY(record[column])]), colour, 2, dashPattern);
    drawLine([[legendX, 13], [legendX + 22, 13]], colour, 2, dashPattern);
    drawText(label, legendX + 27, 13, "left");
  }
  if (hasDiverged) {
    context.font = "bold 16px sans-serif";
    drawText("diverged", (left + right) / 2, (top + bottom) / 2, "center", "#a34700");
  }
}
