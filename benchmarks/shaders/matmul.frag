// Square matrices. A fragment computes four columns of ROWS rows, and ROWS is 1 or 4.
uniform sampler2D a, b;

void main() {
    highp vec2 pixel = gl_FragCoord.xy;
    const float size = 4.0 * TARGET.x;
    float u = pixel.x / TARGET.x, top = floor(pixel.y) * float(ROWS) + 0.5;
    mat4 sums = mat4(0.0);
    for (float k = 0.5; k < size; k += 4.0) {
        mat4 block = mat4(
            texture2D(b, vec2(u, k / size)), texture2D(b, vec2(u, (k + 1.0) / size)),
            texture2D(b, vec2(u, (k + 2.0) / size)), texture2D(b, vec2(u, (k + 3.0) / size)));
        float along = (k + 1.5) / size;
        sums[0] += block * texture2D(a, vec2(along, top / size));
#if ROWS == 4
        sums[1] += block * texture2D(a, vec2(along, (top + 1.0) / size));
        sums[2] += block * texture2D(a, vec2(along, (top + 2.0) / size));
        sums[3] += block * texture2D(a, vec2(along, (top + 3.0) / size));
#endif
    }
    gl_FragData[0] = sums[0];
#if ROWS == 4
    gl_FragData[1] = sums[1];
    gl_FragData[2] = sums[2];
    gl_FragData[3] = sums[3];
#endif
}
