// Asks a device what it really does: one question a row. glkernel/_runtime/probes.py reads the
// answers, and defines the row numbers and the dialect's spellings.

#ifdef GL_FRAGMENT_PRECISION_HIGH
precision highp float;
precision highp int;
precision highp sampler2D;
#else
precision mediump float;
#endif

uniform sampler2D samples;  // three bands of rows: first operands, second operands, true results
uniform vec4 gk_special;
uniform ivec4 gk_ints[3];
DECLARE_COLOUR

// A 24-bit mantissa in rgb and an exponent in alpha, put together by multiplication alone.
float number(vec2 pixel, float band) {
    vec2 place = (pixel + vec2(0.0, band * ROWS)) / vec2(COLUMNS, 3.0 * ROWS);
    vec4 bytes = floor(FETCH(samples, place) * 255.0 + 0.5);
    float value = dot(bytes.rgb, vec3(1.0, 256.0, 65536.0)) / 8388608.0;
    float exponent = abs(bytes.a - 127.0), factor = bytes.a < 127.0 ? 0.5 : 2.0;
    for (int bit = 0; bit < 7; bit++) {
        value *= fract(exponent * 0.5) > 0.0 ? factor : 1.0;
        exponent = floor(exponent * 0.5);
        factor *= factor;
    }
    return value;
}

bool wide_integers() {
    ivec4 n = gk_ints[0];
    return ivec4(n.x * n.y, n.x / n.z, n.x + n.x, n.x - n.w) == gk_ints[1];
}

bool log2_has_edges() {
    vec4 logs = log2(vec4(-gk_special.x, gk_special.yzw));
    return logs.x != logs.x && logs.y == -gk_special.z && logs.z == gk_special.z && logs.w != logs.w;
}

// An exact root has at most 12 bits, so 512 columns of four try every mantissa that it can have.
bool sqrt_has_edges(float column) {
    vec4 roots = sqrt(vec4(-gk_special.x, gk_special.yzw));
    vec4 whole = 2048.0 + 4.0 * column + vec4(0.0, 1.0, 2.0, 3.0);
    bool exact = sqrt(whole * whole + gk_special.y) == whole;
    return exact && roots.x != roots.x && roots.y == 0.0 && roots.z == gk_special.z && roots.w != roots.w;
}

bool rsqrt_has_edges() {
    vec4 inverses = inversesqrt(vec4(-gk_special.x, gk_special.yzw));
    bool exact = inversesqrt(vec2(1.0, 4.0) * gk_special.x) == vec2(1.0, 0.5);
    return exact && inverses.x != inverses.x && inverses.yz == gk_special.zy && inverses.w != inverses.w;
}

// Mesa 22 ends every loop once a shader has made 65,535 iterations.
float iterations(int wanted) {
    float count = 0.0;
    for (int i = 0; i < 1000000; i++) {
        if (i >= wanted) break;
        count += gk_special.x;
    }
    return count;
}

void main() {
    vec2 pixel = gl_FragCoord.xy;
    float row = floor(pixel.y), a = number(pixel, 0.0), b = number(pixel, 1.0), truth = number(pixel, 2.0);
    float result = a - b;
    if (row == ROW_DIV) result = a / b;
    if (row == ROW_SQRT) result = sqrt_has_edges(floor(pixel.x)) ? sqrt(a) : 0.0;
    if (row == ROW_RSQRT) result = rsqrt_has_edges() ? inversesqrt(a) : 0.0;
    if (row == ROW_POW2 || row == ROW_EXP2) result = exp2(a - b);
    if (row == ROW_LOG2) result = log2_has_edges() ? abs(log2(a)) : 0.0;
    if (row == ROW_INT32) result = float(wide_integers());

    // The relative error in units of 2^-24, which only an exact result brings to zero.
    // Scaling keeps the difference, and the reciprocal in the division, from flushing to zero.
    float scale = truth < 1.0 ? 4294967296.0 : 2.3283064365386963e-10;
    float scaled = truth * scale + gk_special.y;
    float error = result == truth ? 0.0 : 255.0, ratio = abs(result * scale - scaled) / scaled * 16777216.0;
    if (result != truth && ratio < 255.0) error = max(ratio, 1.0);
    float count = iterations(row == 0.0 && pixel.x < 1.0 ? gk_ints[2].x : 0);
    vec3 digits = mod(floor(count / vec3(1.0, 256.0, 65536.0)), 256.0);
    COLOUR = vec4(digits, error) / 255.0 * gk_special.x;
}
