// Hyperbolic functions and their inverses. The textbook formulas overflow early and cancel near 0.

float gk_sinh(float x) {
    float z = x * x, small = x * (1.0 + z * (0.166667178 + z * (0.00833022315 + z * 0.000203766336)));
    float h = gk_exp_scaled(abs(x), 0.0, -1.0), large = gk_odd(h - 0.25 / h, x);
    return z < 1.0 ? small : large;
}

float gk_cosh(float x) {
    float h = gk_exp_scaled(abs(x), 0.0, -1.0);
    return h + 0.25 / h;
}

float gk_tanh(float x) {
    float z = x * x, p = -0.0534014851 + z * (0.0196883008 + z * -0.00478634611);
    float small = x * gk_pin(1.0 + z * (-0.33333081 + z * (0.133267343 + z * p)));
    float large = gk_odd(1.0 - 2.0 / (gk_exp(2.0 * min(abs(x), 10.0)) + 1.0), x);
    return z < 0.5625 ? small : large;
}

// Past 2^26, asinh(x) and acosh(x) are log(2 x).
float gk_asinh(float x) {
    float size = abs(x), z = x * x, near = size + z / (1.0 + sqrt(1.0 + z));
    bool far = size > 67108864.0;
    return gk_odd(gk_log1p(far ? size : near) + (far ? LN2 : 0.0), x);
}

float gk_acosh(float x) {
    x = gk_seal(x);
    float t = gk_pin(x - 1.0), near = t + gk_sqrt(t * (x + 1.0));
    bool far = x > 67108864.0;
    float result = gk_log1p(far ? x : near) + (far ? LN2 : 0.0);
    return x < 1.0 ? NAN : result;
}

float gk_atanh(float x) {
    float size = abs(x), result = 0.5 * gk_log1p(2.0 * gk_div(size, gk_pin(1.0 - size)));
    return gk_odd(gk_pick(size < 1.0, result, size == 1.0 ? INF : NAN), x);
}
