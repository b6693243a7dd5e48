// erf and erfc.

float gk_erf(float x) {
    float z = x * x, p = -0.026855126 + z * (0.00519073382 + z * (-0.000803076196 + z * 7.92037463e-5));
    float small = x * (1.12837917 + z * (-0.376126289 + z * (0.112836182 + z * p)));
    // From 1 to 4, a polynomial for log(erfc(x)). Beyond that, the result rounds to 1.
    float u = min(abs(x), 4.0) - 1.0, q = -0.041047141 + u * (0.00904629938 + u * -0.00115695631);
    float large = gk_odd(1.0 - gk_exp(-1.84960556 + u * (-2.63895988 + u * (-0.843218088 + u * q))), x);
    return z < 1.0 ? small : large;
}

// erfc(x) exp(x^2) (1 + 2 x) is nearly constant, and a polynomial in q. x^2 is kept in two pieces,
// since exp would magnify its rounding error 87 times.
float gk_erfc(float x) {
    float size = min(abs(x), 9.35), q = (size - 2.0) / (size + 2.0), head = gk_head(size);
    float p = 0.00865405332 + q * (0.00131550909 + q * (-0.00125595764 + q * -0.000415102055));
    p = 0.164053991 + q * (-0.0542107746 + q * (-0.00805551931 + q * p));
    p = 1.27697837 + q * (-0.0927638933 + q * (-0.16603072 + q * p));
    float gauss = gk_exp_scaled(-head * head, (head - size) * (head + size), 0.0);
    float tail = gauss * gk_div(p, 1.0 + 2.0 * size);
    return gk_pick(x > ZERO, tail, gk_pick(x < ZERO, 2.0 - tail, 1.0 + x));
}
