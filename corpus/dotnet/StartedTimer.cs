// A timer that has been started keeps whoever handles its event.
// After: a common kind of report
// Holder: Session | Timer

using System.Timers;

namespace Corpus;

sealed class StartedTimer : ICase
{
    sealed class Session
    {
        public Timer Heartbeat { get; } = new(3_600_000); // <- leak
        public int Beats { get; set; }
    }

    public void Round(bool isFixed, int number)
    {
        var session = new Session(); // <- leak
        session.Heartbeat.Elapsed += (_, _) => session.Beats++; // <- leak
        session.Heartbeat.Start(); // <- leak
        if (isFixed) session.Heartbeat.Dispose();
    }
}
