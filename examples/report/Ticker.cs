namespace Shop;

// It never disposes its timer, and the timer keeps it alive. The analyser suspects that, and the scenario shows it.
internal sealed class Ticker
{
    readonly Timer timer;

    public Ticker()
    {
        timer = new Timer(Refresh, null, TimeSpan.FromHours(1), TimeSpan.FromHours(1));
    }

    public int Refreshes { get; private set; }

    public void RefreshEvery(TimeSpan period) => timer.Change(period, period);

    void Refresh(object? state) => Refreshes++;
}
