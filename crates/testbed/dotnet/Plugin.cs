// Loaded by Planted into collectible contexts.

using System;

namespace Plugin;

sealed class Entry
{
    public static object? Kept = "nothing yet";
#pragma warning disable CS0649 // Set through reflection.
    [ThreadStatic] public static object? PerThread;
#pragma warning restore CS0649
}
