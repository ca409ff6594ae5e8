// SHA-256 as in FIPS 180-4. WORD is uint, or a vector with a chain in each lane.
// The arrays hold word 0 of every chain, then word 1, so that neighbouring items read neighbouring words.

constant uint INITIAL[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

constant uint ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

#define RIGHT(x, bits) rotate(x, (WORD)(32 - bits))
#define CHOOSE(x, y, z) bitselect(z, y, x)
#define MAJORITY(x, y, z) bitselect(x, y, x ^ z)
#define BIG_SIGMA0(x) (RIGHT(x, 2) ^ RIGHT(x, 13) ^ RIGHT(x, 22))
#define BIG_SIGMA1(x) (RIGHT(x, 6) ^ RIGHT(x, 11) ^ RIGHT(x, 25))
#define SIGMA0(x) (RIGHT(x, 7) ^ RIGHT(x, 18) ^ x >> 3)
#define SIGMA1(x) (RIGHT(x, 17) ^ RIGHT(x, 19) ^ x >> 10)
#define W(t) schedule[(t) & 15]

kernel void hash_chains(global WORD *restrict digests, global const WORD *restrict seeds, uint count, uint length)
{
    const uint chain = get_global_id(0);
    if (chain >= count) return;
    WORD digest[8];
#pragma unroll
    for (int i = 0; i < 8; i++) digest[i] = seeds[i * count + chain];

    for (uint link = 0; link < length; link++) {
        // The second half is the padding of a 256-bit message.
        WORD schedule[16] = {digest[0], digest[1], digest[2], digest[3], digest[4], digest[5], digest[6], digest[7],
                             0x80000000u, 0u, 0u, 0u, 0u, 0u, 0u, 256u};
        WORD a = INITIAL[0], b = INITIAL[1], c = INITIAL[2], d = INITIAL[3];
        WORD e = INITIAL[4], f = INITIAL[5], g = INITIAL[6], h = INITIAL[7];
        // Unrolled, the schedule stays in registers and the padding folds into the constants.
#pragma unroll
        for (int t = 0; t < 64; t++) {
            if (t >= 16) W(t) += SIGMA0(W(t - 15)) + W(t - 7) + SIGMA1(W(t - 2));
            const WORD mixed = h + ROUND_CONSTANTS[t] + W(t) + CHOOSE(e, f, g) + BIG_SIGMA1(e);
            const WORD next = mixed + BIG_SIGMA0(a) + MAJORITY(a, b, c);
            h = g, g = f, f = e, e = d + mixed;
            d = c, c = b, b = a, a = next;
        }
        const WORD state[8] = {a, b, c, d, e, f, g, h};
#pragma unroll
        for (int i = 0; i < 8; i++) digest[i] = INITIAL[i] + state[i];
    }
#pragma unroll
    for (int i = 0; i < 8; i++) digests[i * count + chain] = digest[i];
}
