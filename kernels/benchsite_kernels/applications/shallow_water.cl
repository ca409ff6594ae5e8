// A state is three planes: the surface, and the flows through each cell's east and south faces.
// An item advances WIDTH columns of ROWS rows. It works out the new flows through its west and north faces
// for itself, which lets one pass over memory do a whole step.

#if WIDTH == 4
typedef float4 floats;
#define FROM_WEST(v) v.s0012
#define FROM_EAST(v) v.s1233
#define LAST s3
#else
typedef float16 floats;
#define FROM_WEST(v) v.s00123456789abcde
#define FROM_EAST(v) v.s123456789abcdeff
#define LAST sf
#endif

#define CELL(plane, index) ((global const float *)(plane))[index]
// Water passes a face as deep as the shallower side, so land lets none through.
#define NEW_FLOW(flow, surface, surface_beyond, depth, depth_beyond) \
    ((flow) - min(depth, depth_beyond) * ((surface_beyond) - (surface)))

kernel void advance(global floats *restrict next, global const floats *restrict surfaces,
                    global const floats *restrict depths, int size)
{
    const int x = get_global_id(0), top = get_global_id(1) * ROWS;
    const int vectors = size / WIDTH, plane = vectors * size;
    if (x >= vectors || top >= size) return;
    global const floats *easts = surfaces + plane, *souths = easts + plane;

    int i = top * vectors + x;
    floats surface = surfaces[i], depth = depths[i], north = 0;
    if (top > 0) north = NEW_FLOW(souths[i - vectors], surfaces[i - vectors], surface, depths[i - vectors], depth);

#pragma unroll
    for (int row = 0; row < ROWS; row++, i += vectors) {
        // At a wall a cell is its own neighbour: there is no slope, so no flow ever starts.
        const int below = top + row < size - 1 ? i + vectors : i;
        const int after = (i + 1) * WIDTH - (x == vectors - 1), before = i * WIDTH - (x > 0);

        const floats surface_south = surfaces[below], depth_south = depths[below];
        floats surface_east = FROM_EAST(surface), depth_east = FROM_EAST(depth);
        surface_east.LAST = CELL(surfaces, after);
        depth_east.LAST = CELL(depths, after);
        const floats east = NEW_FLOW(easts[i], surface, surface_east, depth, depth_east);
        const floats south = NEW_FLOW(souths[i], surface, surface_south, depth, depth_south);
        const float inflow =
            NEW_FLOW(CELL(easts, before), CELL(surfaces, before), surface.s0, CELL(depths, before), depth.s0);
        floats west = FROM_WEST(east);
        west.s0 = x > 0 ? inflow : 0;

        next[i] = surface - east + west - south + north;
        next[i + plane] = east;
        next[i + 2 * plane] = south;
        surface = surface_south;
        depth = depth_south;
        north = south;
    }
}
