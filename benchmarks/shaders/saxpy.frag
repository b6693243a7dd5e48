uniform sampler2D a, b;

void main() {
    highp vec2 at = gl_FragCoord.xy;
    at /= TARGET;
    gl_FragColor = 2.0 * texture2D(a, at) + texture2D(b, at);
}
