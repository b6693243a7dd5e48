void main() {
    highp vec2 pixel = gl_FragCoord.xy;
    pixel = floor(pixel);
    float spacing = 3.0 / TARGET.y;
    vec4 c_re = (4.0 * pixel.x + vec4(0.0, 1.0, 2.0, 3.0)) * spacing - 2.0;
    float c_im = pixel.y * spacing - 1.5;
    vec4 re = vec4(0.0), im = vec4(0.0), steps = vec4(0.0), inside = vec4(1.0);
    for (int i = 0; i < 256; i++) {
        vec4 re2 = re * re, im2 = im * im;
        inside *= vec4(lessThanEqual(re2 + im2, vec4(4.0)));
        if (dot(inside, inside) == 0.0) break;
        steps += inside;
        im = 2.0 * re * im + c_im;
        re = re2 - im2 + c_re;
    }
    gl_FragColor = steps;
}
