uniform sampler2D a, b;

void main() {
    highp vec2 at = gl_FragCoord.xy;
    at /= TARGET;
    vec4 p = texture2D(a, at), q = texture2D(b, at);
    gl_FragColor = sin(p) * exp(-q * q) + sqrt(p * p + q * q) * log(p + 1.0);
}
