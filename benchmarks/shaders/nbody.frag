// One body a texel: position, then mass.
uniform sampler2D bodies;

void main() {
    highp vec2 pixel = gl_FragCoord.xy;
    vec3 here = texture2D(bodies, pixel / TARGET).xyz, total = vec3(0.0);
    for (float row = 0.5; row < TARGET.y; row++) {
        for (float column = 0.5; column < TARGET.x; column++) {
            vec4 other = texture2D(bodies, vec2(column, row) / TARGET);
            vec3 offset = other.xyz - here;
            float near = inversesqrt(dot(offset, offset) + 0.01);
            total += offset * (other.w * near * near * near);
        }
    }
    gl_FragColor = vec4(total, 0.0);
}
