// Reducing any float64 angle to an eighth of a turn.
//
// A reduction gives r and k with a = k pi / 2 + r up to whole turns, a whole k, and |r| <= pi / 4.
// A float64 comes as close as 2^-61 to such a multiple, and r must have all its bits even then.

#define REAL_HALF_PI 1.5707963267948966LF
#define DOUBLE_NEAR_LIMIT 1048576.0

#if NATIVE_FLOAT64

#define Reduced dvec2

Real gk_reduced_angle(Reduced reduced) { return reduced.x; }

float gk_reduced_count(Reduced reduced) { return float(reduced.y); }

// a + b, and what rounding that left out.
dvec2 gk_dexact_sum(Double a, Double b) {
    Double sum = gk_dadd(a, b), share = gk_dsub(sum, a);
    return dvec2(sum, gk_dadd(gk_dsub(a, gk_dsub(sum, share)), gk_dsub(b, share)));
}

// Up to the limit, k has 20 bits, so its products with the 33-bit pieces of pi / 2 are exact.
Reduced gk_dreduce_near(Double a) {
    Double k = floor(a * 0.6366197723675814LF + 0.5LF);
    dvec2 first = gk_dexact_sum(gk_dsub(a, k * 1.5707963267341256LF), k * -6.077100506303966e-11LF);
    dvec2 second = gk_dexact_sum(first.x, k * -2.0222662487111665e-21LF);
    return dvec2(gk_dadd(second.x, first.y + second.y + k * -8.4784276603689e-32LF), k);
}

#else

#define Reduced vec3

Real gk_reduced_angle(Reduced reduced) { return reduced.xy; }

float gk_reduced_count(Reduced reduced) { return reduced.z; }

// The products of k with the 24-bit pieces of pi / 2 are exact, and so are the sums that cancel.
Reduced gk_dreduce_near(Double a) {
    float k = gk_pin(gk_real_rint(gk_pair_product(gk_dreal(a), 0.6366197723675814LF)).x);
    Real r = gk_real_cancel(gk_real_plus(gk_real_product(k, -1.5707964), gk_dhead(a)), gk_dtail(a));
    r = gk_real_cancel(r, gk_real_product(k, 4.371139e-08));
    r = gk_real_cancel(r, gk_real_product(k, 1.7151245e-15));
    return vec3(gk_real_add(r, gk_real_times(-1.0562999066987428e-23LF, k)), k);
}

#endif

// Two digits in base 2048 from each of two words.
vec4 gk_unpack_digits(vec2 words) {
    vec2 high = floor(words * 0.00048828125 + 0.5), low = (words - high * 2048.0) * ONE;
    return vec4(high.x, low.x, high.y, low.y);
}

// Three digits in base 2048, from a number rounded at their places and at the one before.
vec3 gk_three_digits(vec3 whole, float before) { return (whole - 2048.0 * vec3(before, whole.xy)) * ONE; }

vec3 gk_upper_wholes(float x) { return floor(x * vec3(1.0, 2048.0, 4194304.0) + 0.5); }

vec3 gk_upper_digits(float x) { return gk_three_digits(gk_upper_wholes(x), 0.0); }

vec3 gk_lower_digits(float x) {
    vec3 whole = x * vec3(8589934592.0, 1.7592186044416e13, 3.602879701896397e16);
    return gk_three_digits(vec3(floor(whole.xy + 0.5), whole.z), gk_upper_wholes(x).z);
}

// Four columns of the product of six digits with a run of nine.
vec4 gk_product_columns(vec3 upper, vec3 lower, vec4 u, vec4 v, float last) {
    vec4 sum = lower.z * u + lower.y * vec4(u.yzw, v.x) + lower.x * vec4(u.zw, v.xy);
    return (sum + upper.z * vec4(u.w, v.xyz) + upper.y * v + upper.x * vec4(v.yzw, last)) * ONE;
}

// A sum kept in three floats, with one more term.
vec3 gk_accumulate(vec3 sum, float term) {
    vec2 high = gk_exact_sum(sum.x, term), low = gk_exact_sum(sum.y, high.y);
    return vec3(high.x, low.x, gk_pin(sum.z) + gk_seal(low.y));
}

vec3 gk_accumulate_columns(vec3 sum, vec4 columns, float unit) {
    columns *= vec4(1.0, 0.00048828125, 2.384185791015625e-7, 1.1641532182693481e-10) * unit;
    return gk_accumulate(gk_accumulate(gk_accumulate(gk_accumulate(sum, columns.x), columns.y), columns.z), columns.w);
}

// Payne and Hanek's reduction, for any larger `a`: long multiplication by 2 / pi in base 2048, leaving
// out the digits that only add whole turns. Digits are signed, so column sums are exact.
Reduced gk_dreduce_far(Double a) {
    // The digits of 2 / pi, two to a word, after four zeros.
    vec4 t0 = vec4(0.0, 0.0, 1304.0, -850211.0);
    vec4 t1 = vec4(-1629685.0, -1753211.0, -344432.0, -1414724.0);
    vec4 t2 = vec4(-2069071.0, 1225512.0, -1958782.0, 261283.0);
    vec4 t3 = vec4(-928273.0, 1538220.0, 899363.0, 1864837.0);
    vec4 t4 = vec4(-1644176.0, 51494.0, -569265.0, -1891270.0);
    vec4 t5 = vec4(-61706.0, -1862107.0, 866807.0, 1115244.0);
    vec4 t6 = vec4(-354466.0, -1535843.0, 844673.0, 878783.0);
    vec4 t7 = vec4(-57187.0, -902457.0, 793242.0, -792263.0);
    vec4 t8 = vec4(143302.0, -540891.0, 121088.0, -970752.0);
    vec4 t9 = vec4(-1113396.0, 130534.0, -488357.0, -781094.0);
    vec4 t10 = vec4(1029787.0, 1038821.0, -108466.0, -1139060.0);
    vec4 t11 = vec4(2077519.0, 785734.0, -1332930.0, -684072.0);
    vec4 t12 = vec4(-853826.0, -1597209.0, 1031251.0, -1759787.0);
    vec4 t13 = vec4(-655952.0, -646158.0, -1382333.0, -1309087.0);
    vec4 t14 = vec4(-1868226.0, -1215106.0, 425441.0, 79336.0);

    // |a| = x * 2048^(start + 1) with x < 2048. Slide a window of 18 digits along to `start`.
    float e = gk_dexponent(a), start = floor((e + 0.5) * 0.0909090909) - 1.0;
    vec3 x = gk_dparts(gk_dmantissa(a)) * gk_pow2(e - 11.0 * (start + 1.0));
    bool on = start > 31.5, further = start > 63.5;
    t0 = gk_pick4(further, t8, on ? t4 : t0);
    t1 = gk_pick4(further, t9, on ? t5 : t1);
    t2 = gk_pick4(further, t10, on ? t6 : t2);
    t3 = gk_pick4(further, t11, on ? t7 : t3);
    t4 = gk_pick4(further, t12, on ? t8 : t4);
    t5 = gk_pick4(further, t13, on ? t9 : t5);
    t6 = gk_pick4(further, t14, on ? t10 : t6);
    on = gk_is_odd(floor(start * 0.0625));
    t0 = on ? t2 : t0;
    t1 = on ? t3 : t1;
    t2 = on ? t4 : t2;
    t3 = on ? t5 : t3;
    t4 = on ? t6 : t4;
    on = gk_is_odd(floor(start * 0.125));
    t0 = on ? t1 : t0;
    t1 = on ? t2 : t1;
    t2 = on ? t3 : t2;
    t3 = on ? t4 : t3;
    on = gk_is_odd(floor(start * 0.25));
    t0 = gk_pick4(on, vec4(t0.zw, t1.xy), t0);
    t1 = gk_pick4(on, vec4(t1.zw, t2.xy), t1);
    t2 = gk_pick4(on, vec4(t2.zw, t3.xy), t2);
    on = gk_is_odd(floor(start * 0.5));
    t0 = gk_pick4(on, vec4(t0.yzw, t1.x), t0);
    t1 = gk_pick4(on, vec4(t1.yzw, t2.x), t1);
    t2 = gk_pick4(on, t2.yzww, t2);
    vec4 d0 = gk_unpack_digits(t0.xy), d1 = gk_unpack_digits(t0.zw), d2 = gk_unpack_digits(t1.xy);
    vec4 d3 = gk_unpack_digits(t1.zw), d4 = gk_unpack_digits(t2.xy);
    on = gk_is_odd(start);
    d0 = gk_pick4(on, vec4(d0.yzw, d1.x), d0);
    d1 = gk_pick4(on, vec4(d1.yzw, d2.x), d1);
    d2 = gk_pick4(on, vec4(d2.yzw, d3.x), d2);
    d3 = gk_pick4(on, vec4(d3.yzw, d4.x), d3);
    d4 = gk_pick4(on, d4.yzww, d4);

    vec3 upper = gk_upper_digits(x.x) + gk_upper_digits(x.y) * ceil(ONE);
    vec3 lower = gk_lower_digits(x.x) + gk_lower_digits(x.y) * ceil(ONE) + gk_lower_digits(x.z) * floor(ONE);
    vec4 columns = gk_product_columns(upper, lower, d0, d1, d2.x);
    float quarters = 4.0 * gk_pin(gk_pin(fract(columns.x * 0.25)) + gk_seal(fract(columns.y * 0.0001220703125)));
    columns *= vec4(0.0, 0.0, 2.384185791015625e-7, 1.1641532182693481e-10);
    float k = floor(quarters + columns.z + columns.w + 0.5);
    vec3 sum = gk_accumulate(vec3(gk_exact_sum(quarters - k, columns.z), 0.0), columns.w);
    sum = gk_accumulate_columns(sum, gk_product_columns(upper, lower, d1, d2, d3.x), 5.684341886080802e-14);
    // The rest is summed 2^44 times as large, so that no term is too small for a float.
    sum *= 1.7592186044416e13;
    sum = gk_accumulate_columns(sum, gk_product_columns(upper, lower, d2, d3, d4.x), 5.684341886080802e-14);
    sum = gk_accumulate(sum, gk_product_columns(upper, lower, d3, d4, 0.0).x * 3.2311742677852644e-27);

    Real rest = gk_real_times(-4.3711390001862426e-08LF, sum.x);
    rest = gk_real_add(rest, gk_real_mul(gk_real_sum(sum.y, sum.z), REAL_HALF_PI));
    float unit = gk_pick(gk_dproxy(a) < 0.0, -1.0, 1.0);
    Real r = gk_real_add(gk_real_product(sum.x, 1.5707964), rest);
    return Reduced(gk_real_scale(r, unit * 5.684341886080802e-14), unit * k);
}

Reduced gk_dreduce(Double a) {
    Reduced reduced = gk_dreduce_near(a);
    if (abs(gk_dhead(a)) > DOUBLE_NEAR_LIMIT) reduced = gk_dreduce_far(a);
    return reduced;
}
