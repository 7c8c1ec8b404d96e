using Shop;

Console.WriteLine(nameof(Shop));
while (Console.ReadLine() is string item)
{
    new Ticker().RefreshEvery(TimeSpan.FromHours(2));
    Console.WriteLine($"sold {Receipt.Size(item)}");
}
