// Writes a Windows minidump. Its arguments are a process id, a MINIDUMP_TYPE and a path.

using System;
using System.ComponentModel;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;

namespace WriteDump;

static unsafe class Program
{
    const int ReadWrite = 4;
    static readonly byte[] Block = new byte[8 << 20];
    static nint blockStart, blockLength;

    [DllImport("dbghelp.dll", SetLastError = true)]
    static extern bool MiniDumpWriteDump(SafeHandle process, int id, SafeHandle file, int type, nint exception, nint streams, nint callback);

    [DllImport("kernel32.dll")]
    static extern int ReadProcessMemory(nint process, nint address, byte* buffer, nint length, nint* read);

    [DllImport("kernel32.dll")]
    static extern nint VirtualQueryEx(nint process, nint address, nint* region, nint length);

    [DllImport("kernel32.dll")]
    static extern bool VirtualProtect(nint* address, nint length, int protection, out int before);

    static void Main(string[] arguments)
    {
        using Process process = Process.GetProcessById(int.Parse(arguments[0], CultureInfo.InvariantCulture));
        using FileStream file = File.Create(arguments[2]);
        int type = int.Parse(arguments[1], CultureInfo.InvariantCulture);
        ReadInBlocks();
        if (!MiniDumpWriteDump(process.SafeHandle, process.Id, file.SafeFileHandle, type, 0, 0, 0))
        {
            throw new Win32Exception();
        }
    }

    // Wine's dbghelp reads a kilobyte at a time, each through its server, which takes minutes.
    // This replaces that one import of our own copy of it.
    static void ReadInBlocks()
    {
        nint library = NativeLibrary.Load("dbghelp.dll");
        nint plain = NativeLibrary.GetExport(NativeLibrary.Load("kernel32.dll"), nameof(ReadProcessMemory));
        int size = Process.GetCurrentProcess().Modules.Cast<ProcessModule>().First(module => module.BaseAddress == library).ModuleMemorySize;
        int index = new Span<nint>((void*)library, size / sizeof(nint)).IndexOf(plain);
        if (index >= 0 && VirtualProtect((nint*)library + index, sizeof(nint), ReadWrite, out _))
        {
            ((nint*)library)[index] = (nint)(delegate* unmanaged<nint, nint, byte*, nint, nint*, int>)&ReadThroughBlock;
        }
    }

    [UnmanagedCallersOnly]
    static int ReadThroughBlock(nint process, nint address, byte* buffer, nint length, nint* read)
    {
        bool IsInBlock() => address >= blockStart && address + length <= blockStart + blockLength;
        // A MEMORY_BASIC_INFORMATION has the start first, and the size fourth.
        nint* region = stackalloc nint[6];
        if (!IsInBlock() && length == 1024 && VirtualQueryEx(process, address, region, 6 * sizeof(nint)) != 0)
        {
            (blockStart, blockLength) = (address, Math.Min(region[0] + region[3] - address, Block.Length));
            fixed (byte* block = Block)
            {
                blockLength *= Math.Sign(ReadProcessMemory(process, address, block, blockLength, null));
            }
        }
        if (!IsInBlock())
        {
            return ReadProcessMemory(process, address, buffer, length, read);
        }
        Block.AsSpan((int)(address - blockStart), (int)length).CopyTo(new Span<byte>(buffer, (int)length));
        if (read != null)
        {
            *read = length;
        }
        return 1;
    }
}
