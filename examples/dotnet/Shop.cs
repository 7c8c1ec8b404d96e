// A shop that leaks every cart view that it opens.

using System;

namespace Shop;

static class Bus
{
    public static event EventHandler? Changed;

    public static void Publish() => Changed?.Invoke(null, EventArgs.Empty);
}

sealed class CartView
{
    readonly byte[] pixels = new byte[1024];

    public CartView() => Bus.Changed += Redraw;

    // The leak: this should also run `Bus.Changed -= Redraw`.
    public void Close() => Array.Clear(pixels);

    void Redraw(object? sender, EventArgs change) => pixels[0]++;
}

static class Program
{
    static void Main()
    {
        for (int visit = 0; visit < 1000; visit++)
        {
            var view = new CartView();
            Bus.Publish();
            view.Close();
        }
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
