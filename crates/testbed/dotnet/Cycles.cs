// Each line of input names a cycle to run once, and is answered with "done".

using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;

namespace Cycles;

sealed class View
{
    public byte[] Pixels { get; } = new byte[64];
    public List<Part> Parts { get; } = [new(), new()];
    public View? Next { get; set; }
    public View? Previous { get; set; }

    public void Redraw(object? state) => Pixels[0]++;
}

sealed class Part;

static class Program
{
    static readonly Dictionary<string, View> Steady = [];
    static readonly List<View> Bursty = [];
    static readonly Queue<View> Cache = [];
    static readonly List<byte[]> Buffers = [];
    static readonly List<View> Pending = [];
    static readonly List<View> Finished = [];
    static View? first;
    static View? last;

    static event Action<object?>? Changed;

    static void Main()
    {
        List<View> local = [];
        Console.WriteLine("ready");
        for (int round = 0; Console.ReadLine() is string cycle; round++)
        {
            Run(cycle, round, local);
            Console.WriteLine("done");
        }
        Changed?.Invoke(first);
        GC.KeepAlive(local);
    }

    static void Run(string cycle, int round, List<View> local)
    {
        View view = new();
        switch (cycle)
        {
            case "steady":
                Steady[$"view-{round}"] = view;
                break;
            case "bursty":
                Bursty.AddRange(round % 3 == 2 ? [view, new(), new(), new(), new(), new()] : []);
                break;
            case "stack":
                local.Add(view);
                break;
            case "cache":
                Cache.Enqueue(view);
                _ = Cache.Count > 6 && Cache.TryDequeue(out _);
                break;
            case "event":
                Changed += state => view.Redraw(state);
                break;
            case "timer":
                Timer? timer = null;
                timer = new Timer(_ => view.Redraw(timer), null, 3_600_000, 3_600_000);
                break;
            case "linked":
                (last ?? view).Next = last is null ? null : view;
                (view.Previous, first, last) = (last, first ?? view, view);
                break;
            case "buffers":
                Buffers.Add(new byte[64]);
                break;
            case "handles":
                _ = GCHandle.Alloc(new byte[64]);
                break;
            case "counter":
                Console.WriteLine("order " + round);
                break;
            case "pool" or "flood":
                for (int index = 0; round % 3 == 2 && index < (cycle == "pool" ? 12 : 600); index++)
                {
                    _ = GCHandle.Alloc(new byte[64]);
                }
                break;
            case "moving":
                for (int index = 0; round == 0 && index < 100; index++)
                {
                    Pending.Add(new View());
                }
                Finished.Add(Pending[0]);
                Pending.RemoveAt(0);
                break;
            default:
                view.Next = new View { Next = view };
                break;
        }
    }
}
