// Each launch moves one number, which proves that it ran with the argument it was given.
kernel void copy_slot(uint slot, global const int *source, global int *target)
{
    target[slot] = source[slot];
}
