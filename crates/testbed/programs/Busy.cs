// Holds 500 views by an event and 30 by handles while its threads allocate without pause.
// It answers each line of input with "pong", and after "rest" stops allocating and collects until
// an adaptive server collector has had the chance to give up heaps.

using System;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading;

namespace Busy;

sealed class View
{
    int calls;

    public void Handle() => calls++;
}

sealed class Handled;

sealed record Churn(object Payload);

static class Program
{
    static readonly object?[] Recent = new object?[20_000];
    static volatile bool isResting;

    static event Action? Changed;

    static void Main()
    {
        for (int index = 0; index < 500; index++)
        {
            Changed += new View().Handle;
        }
        Changed?.Invoke();
        var started = new CountdownEvent(3);
        Thread[] threads = Enumerable.Range(0, 3).Select(_ => new Thread(() => Allocate(started)) { IsBackground = true }).ToArray();
        Array.ForEach(threads, thread => thread.Start());
        started.Wait();

        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            if (line == "rest")
            {
                isResting = true;
                Array.ForEach(threads, thread => thread.Join());
            }
            Console.WriteLine("pong");
        }
    }

    static void Allocate(CountdownEvent started)
    {
        var random = new Random(1);
        for (long round = 1; !isResting; round++)
        {
            int length = round % 5000 == 0 ? 200_000 : random.Next(200);
            Recent[random.Next(Recent.Length)] = new Churn(new byte[length]);
            // Spread over time, so that the handles land in the tables of different heaps.
            if (round <= 1_000_000 && round % 100_000 == 0)
            {
                GCHandle.Alloc(new Handled());
            }
            if (round == 1_000_000)
            {
                started.Signal();
            }
        }
    }
}
