// Plays one round of a case for each line of input. Its arguments are the case's class, and `leaky` or `fixed`.

using System;

namespace Corpus;

interface ICase
{
    void Round(bool isFixed, int number);
}

static class Host
{
    static ICase? played;

    static void Main(string[] arguments)
    {
        played = (ICase)Activator.CreateInstance(Type.GetType($"Corpus.{arguments[0]}", true)!)!;
        Console.WriteLine("ready");
        for (int number = 0; Console.ReadLine() is not null; number++)
        {
            played.Round(arguments[1] == "fixed", number);
            Console.WriteLine("done");
        }
    }
}
