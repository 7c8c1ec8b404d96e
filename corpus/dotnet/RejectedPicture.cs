// The planes of a picture stay pinned when the decoder rejects it, which is one time in ten.
// After: https://github.com/dotnet/macios/pull/1283
// Holder: pinned | handle
// Batch: 2

using System;
using System.Runtime.InteropServices;

namespace Corpus;

sealed class RejectedPicture : ICase
{
    // Stands for a native decoder, which calls back once it is done with a picture that it has accepted.
    static bool Submit(GCHandle[] planes, Action<GCHandle[]> release)
    {
        if (Marshal.ReadByte(planes[0].AddrOfPinnedObject()) == 0)
        {
            return false;
        }
        release(planes);
        return true;
    }

    static void Release(GCHandle[] planes) => Array.ForEach(planes, plane => plane.Free());

    public void Round(bool isFixed, int number)
    {
        byte[][] picture = [new byte[320 * 240], new byte[160 * 120], new byte[160 * 120]]; // <- leak
        picture[0][0] = (byte)(number % 10);
        var planes = Array.ConvertAll(picture, plane => GCHandle.Alloc(plane, GCHandleType.Pinned)); // <- leak
        if (!Submit(planes, Release) && isFixed)
        {
            Release(planes);
        }
    }
}
