// No border test: the outermost elements come out wrong.
uniform sampler2D u;

void main() {
    highp vec2 pixel = gl_FragCoord.xy;
    vec4 middle = texture2D(u, pixel / TARGET);
    vec4 left = vec4(texture2D(u, (pixel - vec2(1.0, 0.0)) / TARGET).w, middle.xyz);
    vec4 right = vec4(middle.yzw, texture2D(u, (pixel + vec2(1.0, 0.0)) / TARGET).x);
    vec4 above = texture2D(u, (pixel - vec2(0.0, 1.0)) / TARGET);
    vec4 below = texture2D(u, (pixel + vec2(0.0, 1.0)) / TARGET);
    gl_FragColor = 0.25 * (above + below + left + right);
}
