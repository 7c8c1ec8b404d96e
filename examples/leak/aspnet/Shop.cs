// A service whose every request leaves its cart subscribed to a singleton, unless it is run with `--fixed true`.

namespace Shop;

sealed class Prices
{
    public event Action? Changed;

    public void Update() => Changed?.Invoke();
}

sealed class Cart : IDisposable
{
    readonly Prices prices;
    readonly bool isFixed;

    public Cart(Prices prices, IConfiguration settings)
    {
        this.prices = prices;
        isFixed = settings.GetValue<bool>("fixed");
        prices.Changed += Reprice;
    }

    public List<string> Items { get; } = ["tea", "milk"];

    public void Dispose()
    {
        if (isFixed)
        {
            prices.Changed -= Reprice;
        }
    }

    void Reprice() => Items.Sort();
}

static class Program
{
    static void Main(string[] arguments)
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder(arguments);
        builder.Services.AddSingleton<Prices>().AddScoped<Cart>();
        WebApplication app = builder.Build();
        app.MapGet("/health", () => "ok");
        app.MapGet("/cart", (Cart cart) => cart.Items);
        app.MapPost("/prices", (Prices prices) => prices.Update());
        app.Run();
    }
}
