// Each launch moves one number, which proves that it ran with the argument it was given.
kernel void copy_slot(uint slot, global const int *source, global int *target)
{
    target[slot] = source[slot];
}

// A name of its own keeps a program out of any cache, even one that looks past the preprocessor.
#ifdef UNSEEN
kernel void UNSEEN(global int *target)
{
    *target = 0;
}
#endif
