// Fills a heap for the benchmark. Its arguments are about how many objects to make, and a shape:
//   shop     dictionaries, lists, strings and random cross-references
//   types    the same, with 50,000 more types among the objects
//   web      objects of 4,096 types that only random references lead to
//   list     one linked list
//   array    one array
//   handles  a handle for every second object: half are strong, and half are a weak table's entries
// Every shape leaks 1,000 CartViews, spread through the heap, and leaves as many as garbage.

using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Bulk;

sealed class Customer(string name)
{
    public string Name { get; } = name;
    public List<Order> Orders { get; } = [];
    public Customer? Referrer { get; set; }
    public Tag? Tag { get; set; }
}

sealed class Order(Customer customer, Product product, string note)
{
    public Customer Customer { get; } = customer;
    public Product Product { get; } = product;
    public string Note { get; } = note;
    public Order? Related { get; set; }
    public decimal Total { get; set; }
}

sealed record Product(string Name, double Price);

class Tag
{
    public object? Left { get; set; }
    public object? Right { get; set; }
    public string? Label { get; set; }
}

sealed class Tag<TFirst, TSecond, TThird, TFourth> : Tag;

sealed class Link(Link? next)
{
    public Link? Next { get; } = next;
}

sealed class CartView(object? subject)
{
    public byte[] Pixels { get; } = new byte[200];

    public void Redraw() => Pixels[0] = (byte)(subject is null ? 0 : 1);
}

static class Program
{
    const int Views = 1000;
    // A customer, its name, tag, list and array, and three orders with a note each.
    const int ObjectsPerCustomer = 11;

    static readonly Dictionary<string, Customer> Customers = [];
    static readonly Dictionary<int, Product> Products = [];
    static readonly List<WeakReference> Closed = [];
    static readonly ConditionalWeakTable<Link, Link> Notes = new();
    static Tag? web;
    static Link? head;
    static Link[] links = [];

    static event Action? Changed;

    static void Main(string[] arguments)
    {
        int objects = int.Parse(arguments[0], CultureInfo.InvariantCulture);
        switch (arguments[1])
        {
            case "list":
                Spread(objects, _ => head = new Link(head));
                break;
            case "array":
                links = new Link[objects];
                Spread(objects, index => links[index] = new Link(null));
                break;
            case "handles":
                Spread(objects / 4, _ =>
                {
                    var key = new Link(new Link(null));
                    Notes.Add(key, new Link(new Link(null)));
                    return GCHandle.Alloc(key).Target!;
                });
                break;
            case "web":
                FillWeb(objects);
                break;
            default:
                FillShop(objects, arguments[1] == "types" ? TagTypes(50_000) : [typeof(Tag)]);
                break;
        }
        Changed?.Invoke();
        GC.Collect();
        for (int index = 0; index < Views; index++)
        {
            Closed.Add(new WeakReference(new CartView(null)));
        }
        Console.WriteLine("ready");
        Console.ReadLine();
    }

    static void Spread(int count, Func<int, object> make)
    {
        for (long index = 0, views = 0; index < count; index++)
        {
            object subject = make((int)index);
            for (; views * count < (index + 1) * Views; views++)
            {
                Changed += new CartView(subject).Redraw;
            }
        }
    }

    static void FillShop(int objects, Type[] tags)
    {
        var random = new Random(1);
        for (int id = 0; id < objects / 200; id++)
        {
            Products[id] = new Product($"product-{id}", id);
        }
        var customers = new Customer[(objects - 2 * Products.Count) / ObjectsPerCustomer];
        Spread(customers.Length, id =>
        {
            var customer = new Customer($"customer-{id}") { Tag = (Tag)RuntimeHelpers.GetUninitializedObject(tags[random.Next(tags.Length)]) };
            for (int count = random.Next(1, 6); count > 0; count--)
            {
                customer.Orders.Add(new Order(customer, Products[random.Next(Products.Count)], $"order {random.Next()} of {id}"));
            }
            return customers[id] = Customers[customer.Name] = customer;
        });

        Customer Any() => customers[random.Next(customers.Length)];
        foreach (Customer customer in customers)
        {
            customer.Referrer = Any();
            customer.Tag!.Left = Any();
            customer.Orders.ForEach(order => order.Related = Any().Orders[0]);
        }
    }

    static void FillWeb(int objects)
    {
        var (random, types, tags) = (new Random(1), TagTypes(4096), new Tag[objects / 2]);
        Spread(tags.Length, id =>
        {
            tags[id] = (Tag)Activator.CreateInstance(types[random.Next(types.Length)])!;
            tags[id].Label = $"tag number {id}";
            return tags[id];
        });
        random.Shuffle(tags);
        for (int id = 0; id < tags.Length; id++)
        {
            (tags[id].Left, tags[id].Right) = (tags[(id + 1) % tags.Length], tags[random.Next(tags.Length)]);
        }
        web = tags[0];
    }

    static Type[] TagTypes(int count)
    {
        Type[] parts =
        [
            typeof(int), typeof(long), typeof(short), typeof(byte), typeof(char), typeof(bool), typeof(float), typeof(double),
            typeof(string), typeof(object), typeof(Uri), typeof(Guid), typeof(Order), typeof(Product), typeof(Link), typeof(Tag),
        ];
        var all = from a in parts from b in parts from c in parts from d in parts select new[] { a, b, c, d };
        return [.. all.Take(count).Select(typeof(Tag<,,,>).MakeGenericType)];
    }
}
