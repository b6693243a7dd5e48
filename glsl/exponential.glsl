// exp and its kin. The built-in exp is exp2(x * log2(e)), and loses 6 bits to that product.

#define LOG2_E 1.44269504
#define LN2 0.693147181
// ln 2 in two pieces. The first has 9 bits, so its product with any exponent is exact.
#define LN2_HEAD 0.693359375
#define LN2_REST -2.12194440e-4

// exp(x + extra) * 2^shift, for a small `extra` and a whole `shift`. Only k is clamped, so a NaN
// comes through, and too large an x makes the polynomial overflow.
float gk_exp_scaled(float x, float extra, float shift) {
    float k = clamp(floor((x + extra) * LOG2_E), -126.0 - shift, 127.0 - shift);
    float r = gk_pin(gk_seal(x) - k * LN2_HEAD) + (extra - k * LN2_REST);
    float p = 0.500002325 + r * (0.16663143 + r * (0.0418569669 + r * (0.00786510017 + r * 0.00191444368)));
    float result = gk_ldexp(1.0 + gk_pin(r + r * r * p), k + shift);
    return x < -87.33655 - shift * LN2 ? 0.0 : result;
}

float gk_exp(float x) {
#if TRUST_EXP2
    // Give exp2 a 15-bit argument, and correct for what that leaves out.
    float k = min(floor(x * (256.0 * LOG2_E)), 32767.0);
    float r = gk_pin(gk_seal(x) - k * (LN2_HEAD / 256.0)) - k * (LN2_REST / 256.0);
    float result = exp2(k * 0.00390625) * gk_pin(1.0 + r * (1.0 + r * 0.5));
    return x < -87.33655 ? 0.0 : result;
#else
    return gk_exp_scaled(x, 0.0, 0.0);
#endif
}

float gk_exp2(float x) {
    float k = clamp(floor(x), -126.0, 127.0), r = gk_pin(gk_seal(x) - k);
    float p = 0.0554861836 + r * (0.00967377517 + r * (0.00124822883 + r * 0.000215659849));
    float result = gk_ldexp(1.0 + r * (0.693147063 + r * (0.240229085 + r * p)), k);
    return x < -126.0 ? 0.0 : result;
}

float gk_expm1(float x) {
    float p = 0.00833036378 + x * (0.00138962339 + x * (0.000203666816 + x * 2.47247826e-5));
    float small = x * gk_pin(1.0 + x * (0.50000006 + x * (0.166667134 + x * (0.0416662134 + x * p))));
    float large = gk_exp_scaled(x, 0.0, 0.0) - 1.0;
    return abs(x) < 1.0 ? small : large;
}
