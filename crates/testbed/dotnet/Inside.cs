// Has something for each question about the inside of a heap, as Inside.java and inside.js do, and says "ready".
// It answers each line with "pong", and "grow" adds 4 MB to one buffer.

using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

namespace Inside;

interface IHandler;

abstract class Handler : IHandler;

sealed class Order : Handler
{
    public void Handle() => GC.KeepAlive(this);
}

sealed class Session(string user)
{
    public readonly string User = user;
    public readonly int Visits = -42;
    public readonly byte[] Cart = new byte[1000];
}

sealed class Row
{
    public readonly List<object> Tags = new(64);
    public readonly int[] Pixels = [7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7];
    public readonly object Weight = 1234.5;
}

sealed class Report
{
    public readonly byte[] Pages = new byte[1_000_000];
}

sealed class Letter;

sealed class Watcher;

sealed class Samples
{
    public readonly Queue<int> Queue = new(4);
    public readonly HashSet<int> Set = [1, 2, 3, 4];
    public readonly LinkedList<string> Linked = new(["a", "b", "c"]);
    public readonly ConcurrentDictionary<int, string> Concurrent = new() { [1] = "a", [2] = "b", [3] = "c" };
    public readonly double[] Array = [0.5, 1.5, 2.5];
}

static class Program
{
    static readonly List<Order> Orders = [];
    static readonly Dictionary<string, Session> Sessions = [];
    static readonly List<Row> Rows = [];
    static readonly List<object?> Watchers = [];
    static readonly Samples Samples = new();
    static readonly MemoryStream Log = new();
    static readonly TaskCompletionSource Never = new();
    static readonly CountdownEvent Started = new(3);

    static event Action? Changed;

    static async Task Deliver()
    {
        var letter = new Letter();
        await Never.Task;
        GC.KeepAlive(letter);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Export()
    {
        var report = new Report();
        Started.Signal();
        Thread.Sleep(Timeout.Infinite);
        GC.KeepAlive(report);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Redeploy()
    {
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        Watchers.Add(context.LoadFromAssemblyPath(typeof(Program).Assembly.Location).CreateInstance("Inside.Watcher"));
        context.Unload();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Plant()
    {
        for (var index = 0; index < 120; index++)
        {
            Orders.Add(new Order());
            Changed += index < 100 ? Orders[index].Handle : null;
        }
        for (var index = 0; index < 300; index++)
        {
            Sessions["secret key " + index] = new Session("secret user " + index);
        }
        for (var index = 0; index < 4000; index++)
        {
            Rows.Add(new Row());
        }
        for (var index = 0; index < 6; index++)
        {
            Samples.Queue.Enqueue(index);
            _ = Samples.Queue.Count > 3 && Samples.Queue.TryDequeue(out _);
        }
        Samples.Set.Remove(2);
        for (var index = 0; index < 3; index++)
        {
            new Thread(Export) { Name = "exporter", IsBackground = true }.Start();
            Redeploy();
            _ = Deliver();
        }
    }

    static void Main()
    {
        Plant();
        Started.Wait();
        Console.WriteLine("ready");
        while (Console.ReadLine() is { } line)
        {
            Log.SetLength(line == "grow" ? 4_000_000 : Log.Length);
            Console.WriteLine("pong");
        }
        Changed?.Invoke();
    }
}
