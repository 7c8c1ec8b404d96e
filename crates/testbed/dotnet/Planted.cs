// Plants one known retention for each type below, says "ready", and waits for its input to close.
// Its argument is the path of Plugin.dll.

using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

namespace Planted;

class Subscriber
{
    int calls;

    public void Handle(object? sender, EventArgs change) => calls++;
    public void Run() => calls++;
    public void Tick(object? state) => calls++;
}

sealed class ManySubscribers : Subscriber
{
    public byte[] Payload { get; } = new byte[1000];
}

sealed class OneSubscriber : Subscriber;
sealed class InstanceSubscriber : Subscriber;
sealed class Captured : Subscriber;
sealed class Ticking : Subscriber;
sealed class InnocentTimer : Subscriber;
sealed class InStatic;
sealed class InInheritedField;
sealed class InList;
sealed class InDictionary;
sealed class AsDictionaryKey;
sealed class InConcurrentDictionary;
sealed class InConcurrentQueue;
sealed class InLinkedList;
sealed class InSortedDictionary;
sealed class InMatrix;
sealed class InStrongHandle;
sealed class InPinnedHandle;
sealed class InComWrapper;
sealed class InThreadStatic;
sealed class InGenericThreadStatic;
sealed class OfExitedThread;
sealed class InGenericStatic;
sealed class InStructStatic;
sealed class InStructArray;
sealed class InInlineArray;
sealed class LiveKey;
sealed class ValueOfLiveKey;
sealed class ValueOfValue;
sealed class ValueOfDeadKey;
sealed class ValueOfStackKey;
sealed class WeaklyHeld;
sealed class OnStack;
sealed class OnRunningStack;
sealed class AwaitingTask;
sealed class AwaitingDelay;
sealed class Garbage;
sealed class PartlyGarbage;
sealed class NeverMade;
sealed class InPluginStatic;
sealed class InPluginThreadStatic;
sealed class InUnloadingPlugin;
sealed class InUnloadedPlugin;
sealed class InEmittedField;
abstract class AbstractView;

sealed record Ticket(string Status);

sealed class ByInterior
{
    public long Before { get; set; }
    public int Field;
}

sealed class Chained
{
    public Chained? Next { get; set; }
}

sealed class Finalizable
{
    ~Finalizable() => Program.Forever.Wait();
}

sealed class BlocksFinalizer
{
    ~BlocksFinalizer()
    {
        Program.Parked.Release();
        Program.Forever.Wait();
    }
}

class Base
{
    public int Number = 1;
    public object? Inherited;
}

sealed class Derived : Base
{
    public object Own = new();
}

sealed class Publisher
{
    public event EventHandler? Changed;

    public void Raise() => Changed?.Invoke(this, EventArgs.Empty);
}

struct Inner
{
    public long Padding;
    public object? Other;
    public object? Value;
}

struct Slot
{
    public long Id;
    public string? Name;
    public Inner Inner;
}

[InlineArray(4)]
struct Four
{
    object? element;
}

sealed class Wrappers : ComWrappers
{
    protected override unsafe ComInterfaceEntry* ComputeVtables(object obj, CreateComInterfaceFlags flags, out int count)
    {
        count = 0;
        return null;
    }

    protected override object? CreateObject(nint externalComObject, CreateObjectFlags flags) => null;

    protected override void ReleaseObjects(System.Collections.IEnumerable objects) => throw new NotSupportedException();
}

sealed class HasFour
{
    public Four Items;
}

static class Cache<T>
{
    public static T? Value;
    [ThreadStatic] public static T? PerThread;
}

static class Holders
{
    public static event EventHandler? Many;
    public static event Action? One;
    public static event Action? Closures;
    public static readonly Publisher Publisher = new();
    public static object? Direct, Partly, Key, Emitted, Plugin;
    public static readonly Derived Derived = new();
    public static readonly List<InList> List = [];
    public static readonly Dictionary<int, InDictionary> Dictionary = [];
    public static readonly Dictionary<AsDictionaryKey, string> ByKey = [];
    public static readonly ConcurrentDictionary<long, InConcurrentDictionary> Concurrent = [];
    public static readonly ConcurrentQueue<InConcurrentQueue> Queue = [];
    public static readonly LinkedList<InLinkedList> Linked = [];
    public static readonly SortedDictionary<int, InSortedDictionary> Sorted = [];
    public static readonly InMatrix[,] Matrix = new InMatrix[2, 3];
    public static readonly List<Ticket> Tickets = [];
    public static Chained? Chain;
    public static Slot Struct;
    public static readonly Slot[] Slots = new Slot[2000];
    public static readonly HasFour Inline = new();
    public static readonly ConditionalWeakTable<object, object> Table = [];
    public static readonly List<WeakReference> Weak = [];
    public static readonly TaskCompletionSource Pending = new();
    public static Timer? Timer;
    public static AssemblyLoadContext? Context;
    [ThreadStatic] public static object? PerThread;

    public static void Raise()
    {
        Many?.Invoke(null, EventArgs.Empty);
        One?.Invoke();
        Closures?.Invoke();
    }
}

static class Program
{
    public static readonly SemaphoreSlim Forever = new(0), Parked = new(0);
    static volatile bool isSpinning;

    static void Main(string[] arguments)
    {
        // Each runs on a thread that then ends, so that no stack keeps a stray reference.
        OnThread(() => PlantPlugins(arguments[0]));
        OnThread(PlantEvents);
        OnThread(PlantCollections);
        OnThread(PlantFields);
        OnThread(PlantTimers);
        OnThread(PlantEmitted);
        PlantThreads();
        OnThread(() => _ = new BlocksFinalizer());
        GC.Collect();
        Parked.Wait();
        OnThread(() => Repeat(12, () => _ = new Finalizable()));
        GC.Collect();
        // Under Wine, a collection cannot stop this thread.
        new Thread(Spin) { IsBackground = true }.Start();
        SpinWait.SpinUntil(() => isSpinning);
        OnThread(PlantGarbage);
        OnThread(() => PlantUnloadedPlugin(arguments[0]));
        Console.WriteLine("ready");
        Console.ReadLine();
        // An orderly exit would wait for the blocked finalizer.
        System.Diagnostics.Process.GetCurrentProcess().Kill();
    }

    static void PlantEvents()
    {
        Repeat(1000, () => Holders.Many += new ManySubscribers().Handle);
        Holders.One += new OneSubscriber().Run;
        Repeat(30, () => Holders.Publisher.Changed += new InstanceSubscriber().Handle);
        Repeat(7, () =>
        {
            var view = new Captured();
            Holders.Closures += () => view.Run();
        });
    }

    static void PlantCollections()
    {
        for (int index = 0; index < 1500; index++)
        {
            Holders.List.Add(new InList());
            Holders.Dictionary[index] = new InDictionary();
            Holders.ByKey[new AsDictionaryKey()] = "value";
            // Pairs of keys have one hash code, and so share a bucket.
            Holders.Concurrent[index % 2 == 0 ? index : (index - 1L) << 32 | 1L << 48 | 1L << 16] = new InConcurrentDictionary();
            Holders.Queue.Enqueue(new InConcurrentQueue());
            Holders.Linked.AddLast(new InLinkedList());
            Holders.Sorted[index] = new InSortedDictionary();
            Holders.Chain = new Chained { Next = Holders.Chain };
            Holders.Slots[index] = new Slot { Id = index, Name = "slot", Inner = new Inner { Value = new InStructArray() } };
        }
        Repeat(5000, () => Holders.Tickets.Add(new Ticket(new string("waiting for the secret courier".AsSpan()))));
        Holders.Matrix[0, 0] = new InMatrix();
        Holders.Matrix[1, 2] = new InMatrix();
    }

    static void PlantFields()
    {
        Holders.Direct = new InStatic();
        Holders.Partly = new PartlyGarbage();
        Holders.Derived.Inherited = new InInheritedField();
        Holders.Struct.Inner = new Inner { Padding = 1, Other = "other", Value = new InStructStatic() };
        Holders.Inline.Items[0] = new InInlineArray();
        Holders.Inline.Items[3] = new InInlineArray();
        Cache<InGenericStatic>.Value = new InGenericStatic();
        Cache<string>.Value = "a neighbour with the same code";
        Holders.PerThread = new OfExitedThread();
        Repeat(100, () => GCHandle.Alloc(new InStrongHandle()));
        Repeat(3, () => GCHandle.Alloc(new InPinnedHandle(), GCHandleType.Pinned));
        new Wrappers().GetOrCreateComInterfaceForObject(new InComWrapper(), CreateComInterfaceFlags.None);
        var value = new ValueOfLiveKey();
        Holders.Table.Add(Holders.Key = new LiveKey(), value);
        Holders.Table.Add(value, new ValueOfValue());
        Repeat(4, () => _ = Await(Holders.Pending.Task, new AwaitingTask()));
    }

    static void PlantTimers()
    {
        static Timer Start(Subscriber target) => new(target.Tick, null, TimeSpan.FromDays(1), TimeSpan.FromDays(1));
        // A timer that its own callback holds is never finalized.
        static void Leak()
        {
            var timer = new Timer[1];
            timer[0] = new Timer(new Ticking().Tick, timer, TimeSpan.FromDays(1), TimeSpan.FromDays(1));
        }
        Repeat(20, Leak);
        Holders.Timer = Start(new InnocentTimer());
        Repeat(20, Leak);
        Repeat(6, () => _ = Await(Task.Delay(TimeSpan.FromDays(1)), new AwaitingDelay()));
    }

    static async Task Await(Task task, object view)
    {
        await task;
        GC.KeepAlive(view);
    }

    static void PlantThreads()
    {
        Repeat(3, () => Park(() =>
        {
            SetThreadStatics();
            Rest();
        }));
        Park(HoldOnStack);
        Park(HoldByInterior);
    }

    static void HoldOnStack()
    {
        (List<OnStack> local, Publisher publisher, object key) = (MakeList(), Holders.Publisher, new object());
        AddToTable(key);
        Rest();
        GC.KeepAlive(local);
        GC.KeepAlive(publisher);
        GC.KeepAlive(key);
    }

    static void HoldByInterior()
    {
        ref int field = ref Interior();
        Rest();
        Console.WriteLine(field);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static List<OnStack> MakeList() => [new(), new()];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void SetThreadStatics()
    {
        Holders.PerThread = new InThreadStatic();
        Cache<InGenericThreadStatic>.PerThread = new InGenericThreadStatic();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AddToTable(object key) => Holders.Table.Add(key, new ValueOfStackKey());

    [MethodImpl(MethodImplOptions.NoInlining)]
    static ref int Interior() => ref new ByInterior().Field;

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    static void Spin()
    {
        object local = Escape(new OnRunningStack());
        isSpinning = true;
        while (isSpinning)
        {
        }
        Escape(local);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static object Escape(object value)
    {
        Holders.Weak.Add(new WeakReference(value));
        return value;
    }

    static Type Load(AssemblyLoadContext context, string path) =>
        context.LoadFromAssemblyPath(path).GetType("Plugin.Entry", throwOnError: true)!;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Store(Type entry, string field, object value) => entry.GetField(field)!.SetValue(null, value);

    static void PlantPlugins(string path)
    {
        Type loaded = Load(Holders.Context = new AssemblyLoadContext("loaded", isCollectible: true), path);
        Store(loaded, "Kept", new InPluginStatic());
        Park(() =>
        {
            OnThisThread(loaded);
            Rest();
        });

        var unloading = new AssemblyLoadContext("unloading", isCollectible: true);
        Type entry = Load(unloading, path);
        Store(entry, "Kept", new InUnloadingPlugin());
        Holders.Plugin = Activator.CreateInstance(entry);
        unloading.Unload();

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void OnThisThread(Type entry) => Store(entry, "PerThread", new InPluginThreadStatic());
    }

    static void PlantUnloadedPlugin(string path)
    {
        var unloaded = new AssemblyLoadContext("unloaded", isCollectible: true);
        Store(Load(unloaded, path), "Kept", new InUnloadedPlugin());
        unloaded.Unload();
    }

    static void PlantEmitted()
    {
        var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Emitted"), AssemblyBuilderAccess.Run);
        TypeBuilder builder = assembly.DefineDynamicModule("Emitted").DefineType("Emitted.Proxy\u001b[2J", TypeAttributes.Public);
        builder.DefineField("target", typeof(object), FieldAttributes.Public);
        Type proxy = builder.CreateType();
        Holders.Emitted = Activator.CreateInstance(proxy);
        proxy.GetField("target")!.SetValue(Holders.Emitted, new InEmittedField());
    }

    // No collection may follow this.
    static void PlantGarbage()
    {
        Repeat(9, () => Escape(new WeaklyHeld()));
        Repeat(50, () => Escape(new Garbage()));
        Repeat(4, () => Escape(new PartlyGarbage()));
        Repeat(8, () => Holders.Table.Add(new object(), new ValueOfDeadKey()));
    }

    static void Repeat(int times, Action action)
    {
        for (int time = 0; time < times; time++)
        {
            action();
        }
    }

    static void OnThread(ThreadStart work)
    {
        var thread = new Thread(work);
        thread.Start();
        thread.Join();
    }

    static void Park(ThreadStart work)
    {
        new Thread(work) { IsBackground = true }.Start();
        Parked.Wait();
    }

    static void Rest()
    {
        Parked.Release();
        Forever.Wait();
    }
}
